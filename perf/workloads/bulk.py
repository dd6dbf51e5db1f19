"""Streams in both directions, with a mebibyte outstanding on each connection."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from suite.model import Bench, Case, Contender, Metric, Ratio, Sample, Trial
from workloads.common import BUSY, PEERS, PER_CPU, RATE, Load, servers

PIECE = 256 * 1024
_BYTES = Metric("bytes", "throughput", "B/s", higher_is_better=True)
_BYTES_PER_CPU = Metric("bytes_per_cpu", "per CPU second", "B/s", higher_is_better=True)
BYTE_COSTS = (_BYTES, _BYTES_PER_CPU, BUSY)


def in_bytes(sample: Sample) -> Sample:
    return sample | {_BYTES.key: sample[RATE.key] * PIECE,
                     _BYTES_PER_CPU.key: sample[PER_CPU.key] * PIECE}


@contextmanager
def start_in_bytes(load: Load, bench: Bench, who: Contender) -> Iterator[Trial]:
    with load.start(bench, who) as trial:
        yield lambda seconds: in_bytes(trial(seconds))


def byte_targets(peers: tuple[str, ...]) -> list[Ratio]:
    return [Ratio(_BYTES, peers, 1.0), Ratio(_BYTES_PER_CPU, peers, 1.0)]


def cases(bench: Bench) -> list[Case]:
    return [Case(f"bulk-{connections}", f"Echoed streams, {connections} at a time",
                 servers(bench, PEERS, "echo"),
                 partial(start_in_bytes, Load(connections, PIECE, ("--window=4",))),
                 BYTE_COSTS, byte_targets(PEERS))
            for connections in (1, 16)]
