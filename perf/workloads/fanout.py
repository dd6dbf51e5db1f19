"""Bursts of messages from one publisher to many subscribers. Each delivery counts as a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from suite.model import Bench, Case, Contender, Limit, Metric, Ratio, Trial
from suite.process import serve
from workloads.common import BATCHED_PEERS, COSTS, PEERS, PER_CPU, Load, servers, size_name

_SUBSCRIBERS = 1000
_PEAK = Metric("peak", "peak memory growth", "B")


@contextmanager
def _start(load: Load, bench: Bench, who: Contender) -> Iterator[Trial]:
    with serve(who, bench.server_cpus) as (server, address), \
            load.connect(bench, server, address) as trial:
        before = server.memory("VmRSS")
        yield lambda seconds: trial(seconds) | {_PEAK.key: max(0, server.memory("VmHWM") - before)}


def _case(bench: Bench, size: int, burst: int, suffix: str = "") -> Case:
    targets: list[Ratio | Limit] = [Ratio(PER_CPU, PEERS, 2.0), Ratio(PER_CPU, BATCHED_PEERS, 2.0)]
    if size >= 1024:
        # Less than one message copied for each subscriber; a burst copied is many times that.
        targets.append(Limit(_PEAK, size * _SUBSCRIBERS // 2))
    return Case(f"fanout-{size_name(size)}{suffix}",
                f"Bursts of {burst} messages of {size:,} B to {_SUBSCRIBERS:,} subscribers",
                servers(bench, (*PEERS, *BATCHED_PEERS), "fanout", str(size)),
                partial(_start, Load(_SUBSCRIBERS, size, ("--fanout",), batch=burst)),
                (*COSTS, _PEAK), targets)


def cases(bench: Bench) -> list[Case]:
    return [_case(bench, 64, 32), _case(bench, 64, 512, "-long"), _case(bench, 16384, 8)]
