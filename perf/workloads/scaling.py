"""How the CPU cost of an echo grows with ten times the connections or the size."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from suite.model import Bench, Case, Contender, Metric, Ratio, Sample, Trial
from workloads.common import CPU, Load, servers

_BEFORE = Metric("before", "CPU per message before", "ns")
_AFTER = Metric("after", "CPU per message after", "ns")
_GROWTH = Metric("growth", "growth in cost per byte", "×")


@contextmanager
def _start(small: Load, large: Load, bench: Bench, who: Contender) -> Iterator[Trial]:
    with small.start(bench, who) as run_small, large.start(bench, who) as run_large:
        def trial(seconds: float) -> Sample:
            before, after = run_small(seconds)[CPU.key], run_large(seconds)[CPU.key]
            return {_BEFORE.key: before, _AFTER.key: after,
                    _GROWTH.key: (after / large.size) / (before / small.size)}

        yield trial


def cases(bench: Bench) -> list[Case]:
    steps = [
        ("connections", "Echo of 64 B, from 1,000 connections to 10,000",
         Load(1000, 64), Load(10000, 64)),
        ("size", "Echo on 64 connections, from 4 KiB to 40 KiB", Load(64, 4096), Load(64, 40960)),
    ]
    return [Case(f"scaling-{name}", title, servers(bench, ("floor",), "echo"),
                 partial(_start, small, large), (_BEFORE, _AFTER, _GROWTH),
                 [Ratio(_GROWTH, ("floor",), 1.0)])
            for name, title, small, large in steps]
