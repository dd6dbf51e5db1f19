"""Latency below saturation: at a fixed rate, alone, and beside heavy neighbours."""

from suite.model import Bench, Case, Ratio
from workloads.common import BUSY, CPU, P50, P99, P999, PEERS, RATE, Load, servers

_TIMES = (P50, P99, P999)


def cases(bench: Bench) -> list[Case]:
    sleepers = servers(bench, (*PEERS, "floor"), "echo")
    everyone = servers(bench, (*PEERS, "floor", "floor-spin"), "echo")
    return [
        Case("latency-fixed-rate", "50,000 echoes of 64 B a second over 64 connections",
             everyone, Load(64, 64, ("--rate=50000",)).start, (*_TIMES, CPU, BUSY)),
        Case("latency-lone", "One 64 B request at a time",
             everyone, Load(1, 64).start, (*_TIMES, RATE, CPU, BUSY),
             [Ratio(P50, ("floor-spin",), 1.05)], seconds=0.1),
        Case("latency-same-cpu", "One 64 B request at a time, client and server on one CPU",
             sleepers, Load(1, 64, same_cpu=True).start, (*_TIMES, RATE, CPU),
             [Ratio(RATE, ("libuv",), 1.0)], seconds=0.1),
        Case("latency-light-client", "5,000 echoes of 64 B a second beside four flat-out senders",
             sleepers, Load(1, 64, ("--rate=5000", "--senders=4")).start, (P50, P99, BUSY),
             [Ratio(P99, PEERS, 0.5)]),
    ]
