"""Streams in both directions, with a mebibyte outstanding on each connection."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from suite.model import Bench, Case, Contender, Metric, Ratio, Sample, Trial
from workloads.common import BUSY, PEERS, PER_CPU, RATE, Load, servers

_PIECE = 256 * 1024
_BYTES = Metric("bytes", "throughput", "B/s", higher_is_better=True)
_BYTES_PER_CPU = Metric("bytes_per_cpu", "per CPU second", "B/s", higher_is_better=True)


def _in_bytes(sample: Sample) -> Sample:
    return sample | {_BYTES.key: sample[RATE.key] * _PIECE,
                     _BYTES_PER_CPU.key: sample[PER_CPU.key] * _PIECE}


@contextmanager
def _start(connections: int, bench: Bench, who: Contender) -> Iterator[Trial]:
    with Load(connections, _PIECE, ("--window=4",)).start(bench, who) as trial:
        yield lambda seconds: _in_bytes(trial(seconds))


def cases(bench: Bench) -> list[Case]:
    return [Case(f"bulk-{connections}", f"Echoed streams, {connections} at a time",
                 servers(bench, PEERS, "echo"), partial(_start, connections),
                 (_BYTES, _BYTES_PER_CPU, BUSY),
                 [Ratio(_BYTES, PEERS, 1.0), Ratio(_BYTES_PER_CPU, PEERS, 1.0)])
            for connections in (1, 16)]
