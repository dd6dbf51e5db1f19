"""Echo at saturation: every connection sends its next message as soon as the last is back."""

from suite.model import Bench, Case, Ratio
from workloads.common import COSTS, P50, P99, PEERS, PER_CPU, RATE, Load, servers, size_name


def _case(bench: Bench, size: int, connections: int) -> Case:
    targets = [Ratio(RATE, PEERS, 1.0)]
    if connections == 1:
        targets += [Ratio(RATE, ("floor",), 0.95)]
    else:
        targets += [Ratio(PER_CPU, ("floor",), 0.97), Ratio(PER_CPU, PEERS, 1.0),
                    Ratio(P99, PEERS, 0.65)]
    rounds, seconds = (5, 0.3) if connections > 1000 else (7, 0.1)
    return Case(f"echo-{size_name(size)}-{connections}",
                f"Echo of {size:,} B, {connections:,} at a time",
                servers(bench, (*PEERS, "floor"), "echo"), Load(connections, size).start,
                (*COSTS, P50, P99), targets, rounds, seconds)


def cases(bench: Bench) -> list[Case]:
    return [_case(bench, size, connections)
            for size in (64, 4096) for connections in (1, 64, 1000, 10000)]
