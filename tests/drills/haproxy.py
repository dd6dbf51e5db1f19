"""Restarts three instances in turn behind HAProxy, as docs/deploy.md configures it, under load."""

import csv
import os
import re
import socket
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from common import PATIENCE_S, listing, report_of, require, running, serving, wait_until

CLIENTS = 8
MOST_REQUESTS_EACH = 50_000
SERVED_BETWEEN_RESTARTS = 100

CONFIG = listing("haproxy")
FRONT = ("127.0.0.1", int(re.search(r"bind :(\d+)", CONFIG)[1]))
INSTANCES = {name: (address, f"{host}:{admin_port}") for name, address, host, admin_port
             in re.findall(r"^ +server (\w+) (([\d.]+):\d+) port (\d+)", CONFIG, re.MULTILINE)}


def is_answered(request):
    try:
        with socket.create_connection(FRONT, PATIENCE_S) as sock, sock.makefile("rb") as replies:
            sock.sendall(request)
            return replies.read(len(request)) == request
    except OSError:
        return False


def ask_until(done, results):
    for _ in range(MOST_REQUESTS_EACH):
        if done.is_set():
            return
        results.append(is_answered(os.urandom(2000)))
        time.sleep(0.002)
    require(False, "the load ended before the restarts did")


@contextmanager
def load():
    done, results = threading.Event(), []
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(ask_until, done, results) for _ in range(CLIENTS)]
        try:
            yield results
        finally:
            done.set()
    for client in clients:
        client.result()


class Fleet:
    def __init__(self, stack, echo, haproxy, notice):
        self.stack, self.echo, self.notice = stack, echo, notice
        self.servers = {name: self.start(name) for name in INSTANCES}
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.stats_path = directory / "stats"
        config = directory / "haproxy.cfg"
        config.write_text(f"global\n    stats socket {self.stats_path}\n{CONFIG}")
        proxy = stack.enter_context(running([haproxy, "-db", "-f", config]))
        wait_until(lambda: proxy.poll() is not None or is_answered(b"?"), "HAProxy serves")
        if proxy.poll() is not None:
            require(False, f"HAProxy did not start: {proxy.stderr.read()}")

    def start(self, name):
        address, admin = INSTANCES[name]
        return self.stack.enter_context(
            serving([self.echo, address], LULL_ADMIN=admin, LULL_NOTICE=self.notice))

    def stats(self, name):
        with socket.socket(socket.AF_UNIX) as sock, sock.makefile() as table:
            sock.connect(str(self.stats_path))
            sock.sendall(b"show stat\n")
            return next(row for row in csv.DictReader(table) if row["svname"] == name)

    def await_traffic(self, name):
        wanted = int(self.stats(name)["stot"]) + SERVED_BETWEEN_RESTARTS
        wait_until(lambda: int(self.stats(name)["stot"]) >= wanted, f"{name} gets traffic")

    def restart(self, name):
        self.await_traffic(name)
        old = self.servers[name]
        old.terminate()
        require(old.wait(PATIENCE_S) == 0, f"{name} stopped unclean")
        require(report_of(old)["delivered"] > 0, f"{name} had served nobody")
        wait_until(lambda: self.stats(name)["status"].startswith("DOWN"), f"{name} is down")
        self.servers[name] = self.start(name)
        self.await_traffic(name)


def mishaps(echo, haproxy, notice, names):
    """HAProxy's retries count too, since they would hide a refused connection."""
    with ExitStack() as stack:
        fleet = Fleet(stack, echo, haproxy, notice)
        with load() as results:
            for name in names:
                fleet.restart(name)
        backend = fleet.stats("BACKEND")
    failed, retried = results.count(False), int(backend["wretr"]) + int(backend["wredis"])
    print(f"haproxy: LULL_NOTICE={notice}, {len(names)} restarted: {len(results)} requests, "
          f"{failed} failed, {retried} retried")
    return failed + retried


def main(echo, haproxy):
    names = list(INSTANCES)
    require(len(names) == 3, "the configuration does not have three servers")
    notice = re.search(r"LULL_NOTICE=(\w+)", CONFIG)[1]
    require(mishaps(echo, haproxy, notice, names) == 0, "the restarts were noticed")
    require(mishaps(echo, haproxy, "0", names[:1]) > 0, "the control, with no notice, passed too")


if __name__ == "__main__":
    main(*sys.argv[1:])
