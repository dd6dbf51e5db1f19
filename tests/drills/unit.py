"""Has systemd-analyze check the unit in docs/deploy.md, and starts a server with its settings."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from common import PATIENCE_S, listing, require, serving


def complaints(directory, unit):
    """A key that it does not know is only a warning, so any output counts."""
    path = Path(directory, "app.service")
    path.write_text(unit)
    result = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    return result.stdout + result.stderr or result.returncode


def main(echo):
    unit = listing("ini").replace("/usr/local/bin/app", str(Path(echo).resolve()))
    with tempfile.TemporaryDirectory() as directory:
        found = complaints(directory, unit)
        require(not found, found)
        require(complaints(directory, unit.replace("Type=", "Tpye=")), "a misspelt key passed")
    settings = {**dict(re.findall(r"(LULL_\w+)=(\S+)", unit)), "LULL_ADMIN": "127.0.0.1:0"}
    with serving([echo, "127.0.0.1:0"], **settings) as server:
        server.terminate()
        status, log = server.wait(PATIENCE_S), server.stderr.read()
    require(status == 0 and "LULL_" not in log, log)
    print("unit: systemd-analyze accepts it, and lull accepts its settings")


if __name__ == "__main__":
    main(*sys.argv[1:])
