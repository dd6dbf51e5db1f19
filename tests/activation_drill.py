"""Runs the echo example under the real systemd-socket-activate: activation_drill.py ECHO"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile

PATIENCE_S = 20


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()


def drill(echo, family, address, unit_text, program_text):
    """The first client is in the queue before the program exists, since it is what starts it."""
    command = ["systemd-socket-activate", "-l", unit_text, echo, program_text]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True) as server:
        try:
            assert "Listening on" in server.stderr.readline()
            for _ in range(2):
                with socket.socket(family) as client:
                    client.settimeout(PATIENCE_S)
                    client.connect(address)
                    client.sendall(b"hello")
                    assert client.recv(5) == b"hello"
            server.terminate()
            log = server.communicate(timeout=PATIENCE_S)[1]
            assert server.returncode == 0 and "connections=2 " in log, log
        finally:
            server.kill()
    print(f"{program_text} is served through systemd-socket-activate")


def main():
    if not shutil.which("systemd-socket-activate"):
        sys.exit("systemd-socket-activate is missing; Debian and Ubuntu have it in systemd")
    host, port = free_address()
    drill(sys.argv[1], socket.AF_INET, (host, port), f"{host}:{port}", f"localhost:{port}")
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/echo.sock"
        drill(sys.argv[1], socket.AF_UNIX, path, path, f"unix:{path}")
        assert os.path.exists(path), "the manager's socket file was removed"


if __name__ == "__main__":
    main()
