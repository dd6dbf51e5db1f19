"""Runs the unit in docs/deploy.md under a real `systemd --user`, through reloads and stops.

The manager gets a cgroup of its own, and namespaces in which that is all it can see.
"""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from common import PATIENCE_S, listing, require, running, wait_until

ADDRESS = ("127.0.0.1", 7000)
WATCHDOG_S = 2
REQUEST_BYTES = 400_000  # below the high mark, so the server reads it all

# A user's manager cannot make users, and there is no journal.
OVERRIDES = """[Service]
DynamicUser=no
WatchdogSec={watchdog_s}s
StandardOutput=append:{log}
"""
INSIDE = """mount -t tmpfs none /run && mkdir -p /run/systemd/system /run/user &&
mount -t cgroup2 none /sys/fs/cgroup && exec "$@"
"""


def complaints(directory, unit):
    """A key that it does not know is only a warning, so any output counts."""
    path = Path(directory, "app.service")
    path.write_text(unit)
    result = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    return result.stdout + result.stderr or result.returncode


def verify(unit):
    with tempfile.TemporaryDirectory() as directory:
        found = complaints(directory, unit)
        require(not found, found)
        require(complaints(directory, unit.replace("Type=", "Tpye=")), "a misspelt key passed")
    print("unit: systemd-analyze accepts it")


@contextmanager
def child_cgroup():
    mounts = subprocess.run(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], capture_output=True,
                            text=True).stdout.split()
    require(mounts, "this needs version 2 of cgroups")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    cgroup = Path(mounts[0] + own, f"lull-drill-{os.getpid()}")
    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(),
                   "the manager's processes have gone")
        for directory, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(directory)


def systemctl(*words):
    return subprocess.run(["systemctl", "--user", *words], capture_output=True, text=True,
                          timeout=PATIENCE_S)


def succeeds(verb):
    result = systemctl(verb, "app")
    require(result.returncode == 0, f"{verb}: {result.stderr}{log()}")


def shown(name):
    return systemctl("show", "--value", "-p", name, "app").stdout.strip()


def log():
    return Path.home().joinpath("log").read_text()


def install(program):
    path = Path.home() / "app"
    path.unlink(missing_ok=True)
    path.symlink_to(program)


@contextmanager
def manager(unit):
    units = Path.home() / "units"
    units.mkdir()
    (units / "app.service").write_text(
        unit + OVERRIDES.format(watchdog_s=WATCHDOG_S, log=Path.home() / "log"))
    (units / "basic.target").write_text("[Unit]\n")
    with running(["systemd", "--user", "--unit=basic.target"], SYSTEMD_UNIT_PATH=str(units)):
        wait_until(lambda: shown("LoadState") == "loaded", "the manager has started")
        yield


def ask():
    with socket.create_connection(ADDRESS, PATIENCE_S) as client:
        client.sendall(b"?")
        require(client.recv(1) == b"?", "a client got no echo")


def ask_until(over):
    while not over.is_set():
        ask()


def reloads():
    over = threading.Event()
    pids = {shown("MainPID")}
    with ThreadPoolExecutor() as threads:
        load = threads.submit(ask_until, over)
        try:
            for _ in range(3):
                succeeds("reload")
                pids.add(shown("MainPID"))
        finally:
            over.set()
        load.result()
    time.sleep(1.5 * WATCHDOG_S)
    require(len(pids) == 4 and shown("MainPID") in pids, f"the main process is wrong: {log()}")
    require(shown("ActiveState") == "active" and shown("NRestarts") == "0", log())
    require(log().count("stopped clean") == 3 and "warn" not in log(), log())
    print("unit: three reloads failed no client, and the last successor feeds the watchdog")


def failed_reload(echo):
    pid = shown("MainPID")
    install("/bin/false")
    require(systemctl("reload", "app").returncode, "a reload of a broken program succeeded")
    install(echo)
    require(shown("MainPID") == pid and shown("ActiveState") == "active", log())
    ask()
    print("unit: a reload of a broken program fails, and the old process serves on")


@contextmanager
def slow_reader():
    """Keeps the process that is serving now from finishing its drain, until the block ends."""
    with socket.socket() as client:
        client.settimeout(PATIENCE_S)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(ADDRESS)
        client.sendall(bytes(REQUEST_BYTES))
        client.recv(1, socket.MSG_PEEK)
        yield
        require(len(client.makefile("rb").read()) == REQUEST_BYTES, "a reply was cut")


def stop(during_reload):
    stopped, waits = log().count("stopped clean"), log().count("waiting for")
    with slow_reader():
        if during_reload:
            pid = shown("MainPID")
            systemctl("reload", "--no-block", "app")
            wait_until(lambda: shown("MainPID") != pid, "the successor has taken over")
        systemctl("stop", "--no-block", "app")
        wait_until(lambda: log().count("waiting for") > waits or shown("SubState") == "dead",
                   "the drain has lasted a second")
        require(shown("ActiveState") == "deactivating", f"the stop did not wait: {log()}")
    wait_until(lambda: shown("ActiveState") != "deactivating", "the unit has stopped")
    require(shown("Result") == "success", f"{shown('Result')}: {log()}")
    require(log().count("stopped clean") == stopped + 1 + during_reload, log())
    print(f"unit: a stop {'during' if during_reload else 'after'} a reload drains")


def drill(echo):
    unit = listing("ini").replace("/usr/local/bin/app", str(Path.home() / "app"))
    install(echo)
    verify(unit)
    with manager(unit):
        succeeds("start")
        reloads()
        failed_reload(echo)
        stop(during_reload=False)
        succeeds("start")
        stop(during_reload=True)


def main(echo, inside=None):
    if inside:
        drill(echo)
        return
    with tempfile.TemporaryDirectory() as home, child_cgroup() as cgroup:
        status = subprocess.call(
            ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup,
             "unshare", "--cgroup", "--mount", "--pid", "--kill-child", "--mount-proc",
             "sh", "-c", INSIDE, "-",
             sys.executable, "-B", __file__, Path(echo).resolve(), "inside"],
            env={"PATH": os.environ["PATH"], "HOME": home, "XDG_RUNTIME_DIR": "/run/user"})
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
