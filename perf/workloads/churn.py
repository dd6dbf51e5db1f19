"""A connection for each request."""

from suite.model import Bench, Case, Ratio
from workloads.common import COSTS, PEERS, PER_CPU, RATE, Load, servers


def cases(bench: Bench) -> list[Case]:
    return [Case("churn", "Connect, echo 64 B and be closed by the server, 64 at a time",
                 servers(bench, PEERS, "once"), Load(64, 64, ("--churn",)).start, COSTS,
                 [Ratio(RATE, PEERS, 1.0), Ratio(PER_CPU, PEERS, 1.0)])]
