"""Echo on Unix sockets, and on connections that have an idle timeout."""

from dataclasses import replace

from suite.model import SUBJECT, Bench, Case, Ratio
from workloads.common import COSTS, P50, P99, PER_CPU, Load, servers

_PEERS = ("libuv", "libevent")


def cases(bench: Bench) -> list[Case]:
    plain, *others = servers(bench, (*_PEERS, "floor"), "echo")
    untimed = replace(plain, name=f"{SUBJECT}-untimed")
    return [
        Case("unix", "Echo of 64 B on Unix sockets, 64 at a time", [plain, *others],
             Load(64, 64, unix=True).start, (*COSTS, P50, P99),
             [Ratio(PER_CPU, ("floor",), 0.97), Ratio(PER_CPU, _PEERS, 1.0)]),
        Case("idle-timeout", "Echo of 64 B, 1,000 at a time; only lull has an idle timeout",
             [*servers(bench, (), "echo-timeout"), untimed, *others],
             Load(1000, 64).start, (*COSTS, P50, P99),
             [Ratio(PER_CPU, (untimed.name,), 0.97), Ratio(PER_CPU, _PEERS, 1.0)]),
    ]
