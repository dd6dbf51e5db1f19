"""The kv example against Redis, under Redis's own benchmark."""

import csv
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from suite.model import SUBJECT, Bench, Case, Contender, Ratio, Sample, Trial
from suite.process import Process, launch, run_output, serve
from workloads.common import COSTS, ONE_WORKER, PER_CPU, costs, settled_cpu_ns

_CLIENT = Contender("redis-benchmark", ("redis-benchmark",))
_CLIENTS, _DEPTH, _KEYS = 50, 32, 10000
_EXPECTED_RATE = 2e6  # turns a round's length into the count that redis-benchmark wants


@contextmanager
def _serve(bench: Bench, who: Contender) -> Iterator[tuple[Process, str]]:
    """Gives the server and its port."""
    if who.library != "redis":
        with serve(who, bench.server_cpus) as (server, address):
            yield server, address.rpartition(":")[2]
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:  # to Redis, port 0 means no TCP
        port = str(probe.getsockname()[1])
    args = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", str(bench.build / "perf")]
    with launch(who, args, bench.server_cpus) as server:
        server.read_until("Ready to accept connections")
        yield server, port


def _benchmark(bench: Bench, port: str, command: str, requests: int) -> float:
    """Returns the requests per second. An error reply makes redis-benchmark fail."""
    args = (f"-h 127.0.0.1 -p {port} -t {command} -n {requests} -c {_CLIENTS} -P {_DEPTH} "
            f"-r {_KEYS} --csv")
    rows = csv.reader(run_output(_CLIENT, args.split(), bench.client_cpus).splitlines())
    return float(list(rows)[-1][1])


@contextmanager
def _start(command: str, bench: Bench, who: Contender) -> Iterator[Trial]:
    with _serve(bench, who) as (server, port):
        def trial(seconds: float) -> Sample:
            volley = _CLIENTS * _DEPTH
            requests = round(seconds * _EXPECTED_RATE / volley) * volley
            before = settled_cpu_ns(server)
            rate = _benchmark(bench, port, command, requests)
            return costs(requests, requests / rate * 1e9, settled_cpu_ns(server) - before)

        _benchmark(bench, port, "set", 20 * _KEYS)  # so that GET finds its keys
        yield trial


def cases(bench: Bench) -> list[Case]:
    contenders = [Contender(SUBJECT, (str(bench.build / "examples" / "kv"),), env=ONE_WORKER),
                  bench.program("redis", "redis-server")]
    return [Case(f"kv-{command}",
                 f"{command.upper()} among {_KEYS:,} keys, under redis-benchmark -P {_DEPTH}",
                 contenders, partial(_start, command), COSTS, [Ratio(PER_CPU, ("redis",), 2.0)],
                 seconds=0.2)
            for command in ("get", "set", "incr")]
