"""Many small requests in each packet, where the cost of a send call decides."""

from suite.model import Bench, Case, Ratio
from workloads.common import BATCHED_PEERS, COSTS, PEERS, PER_CPU, Load, servers


def cases(bench: Bench) -> list[Case]:
    return [Case(name, f"Requests of 16 B, {depth} at a time on each of 64 connections",
                 servers(bench, (*PEERS, *BATCHED_PEERS), "reply"),
                 Load(64, 16, ("--inverted",), batch=depth).start, COSTS,
                 [Ratio(PER_CPU, PEERS, 2.0), Ratio(PER_CPU, BATCHED_PEERS, 1.0)])
            for name, depth in (("pipeline", 32), ("pipeline-deep", 512))]
