"""What the drills share: the manual's listings, servers, and waiting."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

PATIENCE_S = 60


def require(condition, complaint):
    if not condition:
        sys.exit(f"{Path(sys.argv[0]).stem}: FAILED: {complaint}")


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        require(time.monotonic() < deadline, f"gave up waiting until {what}")
        time.sleep(0.01)


def listing(language):
    """The deployment page's one block of code in this language."""
    page = (Path(__file__).parents[2] / "docs/deploy.md").read_text()
    [block] = re.findall(rf"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    return block


@contextmanager
def running(command, **settings):
    with subprocess.Popen(command, env={**os.environ, "LULL_LOG": "info", **settings}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(command, **settings):
    with running(command, **settings) as server:
        if not server.stdout.readline().startswith("listening on "):
            require(False, f"the server did not start: {server.stderr.read()}")
        yield server


def report_of(server):
    """The counts in the last line that a server which has exited logged."""
    log = server.stderr.read()
    summary = re.search(r" stopped .*", log)
    require(summary, f"the server left no report: {log}")
    return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", summary[0])}
