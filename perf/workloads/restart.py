"""What clients notice of a restart: with the handover, and with a plain stop and start."""

import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from suite.model import Bench, Case, Contender, Failure, Limit, Metric, Sample, Trial
from suite.process import serve

FAILED = Metric("failed", "clients failed", "")
SILENCE = Metric("silence", "longest time without a reply", "ns")
ANSWERED = Metric("answered", "clients answered", "")

_RESTARTS = 5
_CLIENTS = 4
_PATIENCE_S = 20.0
_REQUEST = bytes(64)
_PLAIN = "lull-plain"


def _ask_without_pause(port: int, over: threading.Event) -> tuple[list[int], int]:
    """The times of the replies, and the number of failures."""
    replies_ns, failures = [], 0
    while not over.is_set():
        try:
            with socket.create_connection(("127.0.0.1", port), _PATIENCE_S) as client:
                client.sendall(_REQUEST)
                if client.recv(len(_REQUEST)) != _REQUEST:
                    raise ConnectionError
            replies_ns.append(time.monotonic_ns())
        except OSError:
            failures += 1
    return replies_ns, failures


def _restart(bench: Bench, who: Contender) -> Sample:
    over = threading.Event()
    with ExitStack() as servers, ThreadPoolExecutor(_CLIENTS) as threads:
        old, address = servers.enter_context(serve(who, bench.server_cpus))
        port = int(address.rpartition(":")[2])
        clients = [threads.submit(_ask_without_pause, port, over) for _ in range(_CLIENTS)]
        try:
            for _ in range(_RESTARTS):
                time.sleep(0.05)
                if who.name == _PLAIN:
                    old.popen.terminate()
                new, _ = servers.enter_context(serve(who, bench.server_cpus, address))
                if old.popen.wait(_PATIENCE_S):
                    raise old.failure("did not stop cleanly")
                old = new
        finally:
            over.set()
        results = [client.result() for client in clients]
    replies_ns = sorted(at_ns for times_ns, _ in results for at_ns in times_ns)
    failed = sum(failures for _, failures in results)
    if failed and who.name != _PLAIN:  # a median would hide it
        raise Failure(f"{who.name}: {failed} {FAILED.label}")
    return {FAILED.key: failed, ANSWERED.key: len(replies_ns),
            SILENCE.key: max(later - earlier for earlier, later in zip(replies_ns, replies_ns[1:]))}


@contextmanager
def _start(bench: Bench, who: Contender) -> Iterator[Trial]:
    def trial(_seconds: float) -> Sample:
        with tempfile.TemporaryDirectory() as directory:
            door = "off" if who.name == _PLAIN else f"{directory}/handover"
            return _restart(bench, replace(who, env={**who.env, "LULL_HANDOVER": door}))

    yield trial


def cases(bench: Bench) -> list[Case]:
    contenders = [bench.program(name, "server-lull", "echo") for name in ("lull", _PLAIN)]
    return [Case("restart", f"{_RESTARTS} restarts under clients that connect, ask and close",
                 contenders, _start, [FAILED, SILENCE, ANSWERED], [Limit(FAILED, 0)],
                 rounds=3, warm_up=False)]
