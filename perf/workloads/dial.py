"""Dialling, measured inside the clients of perf/dial."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from suite.model import Bench, Case, Contender, Ratio, Sample, Trial
from suite.process import launch, run_json
from workloads.common import CPU, PER_CPU, RATE, costs


@contextmanager
def _start(bench: Bench, who: Contender) -> Iterator[Trial]:
    with launch(bench.program("the target", "dial-target"), [], bench.client_cpus) as target:
        args = [*who.args, *target.read_until("listening on").split()]

        def trial(seconds: float) -> Sample:
            result = run_json(who, [*args, str(max(1, round(seconds * 1000)))], bench.server_cpus)
            return costs(result["dials"], result["elapsed_ns"], result["cpu_ns"])

        yield trial


def _case(bench: Bench, by: str, what: str) -> Case:
    return Case(f"dial-{by}", f"Dial {what} and reset, 32 at a time",
                [bench.program(name, f"dial-{name}", by) for name in ("lull", "libuv")], _start,
                [RATE, PER_CPU, replace(CPU, label="CPU per dial")],
                [Ratio(PER_CPU, ("libuv",), 1.0)], rounds=9, seconds=0.15, warm_up=False)


def cases(bench: Bench) -> list[Case]:
    return [_case(bench, "literal", "an IP address"),
            _case(bench, "localhost", "localhost"),
            _case(bench, "dns", "a new name from a DNS server")]
