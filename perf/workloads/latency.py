"""Latency below saturation: at a fixed rate, alone, and beside heavy neighbours."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from suite.model import Bench, Case, Contender, Metric, Ratio, Sample, Trial
from suite.process import parse_sample, serve
from workloads.common import (BUSY, CPU, P50, P99, P999, PEERS, RATE, Load, begin_round, run_round,
                              servers)

_TIMES = (P50, P99, P999)
_SENT = Metric("senders", "the senders' throughput", "B/s", higher_is_better=True)
_LIGHT = Load(1, 64, ("--rate=5000", "--sleep"))
_SENDERS = Load(4, 256 * 1024, ("--window=4", "--sleep"))
_MARGIN_S = 0.01  # by which the senders start earlier and end later


@contextmanager
def _beside_senders(bench: Bench, who: Contender) -> Iterator[Trial]:
    with serve(who, bench.server_cpus) as (server, address), \
            _LIGHT.generator(bench, server, address) as light, \
            _SENDERS.generator(bench, server, address) as senders:
        # The senders give way on the CPU that both clients share, so the wait is the server's.
        os.sched_setscheduler(senders.pid, os.SCHED_IDLE, os.sched_param(0))

        def trial(seconds: float) -> Sample:
            begin_round(senders, seconds + 2 * _MARGIN_S)
            time.sleep(_MARGIN_S)
            sample = run_round(light, seconds)
            sent = parse_sample(senders.read_line())
            return sample | {_SENT.key: sent["messages"] * _SENDERS.size / sent["elapsed_ns"] * 1e9}

        yield trial


def cases(bench: Bench) -> list[Case]:
    everyone = servers(bench, (*PEERS, "floor", "floor-spin"), "echo")
    return [
        Case("latency-fixed-rate", "50,000 echoes of 64 B a second over 64 connections",
             everyone, Load(64, 64, ("--rate=50000",)).start, (*_TIMES, CPU, BUSY)),
        Case("latency-lone", "One 64 B request at a time",
             everyone, Load(1, 64).start, (*_TIMES, RATE, CPU, BUSY),
             [Ratio(P50, ("floor-spin",), 1.05)], seconds=0.1),
        Case("latency-same-cpu", "One 64 B request at a time, client and server on one CPU",
             servers(bench, (*PEERS, "floor"), "echo"),
             Load(1, 64, ("--sleep",), same_cpu=True).start, (*_TIMES, RATE, CPU),
             [Ratio(RATE, ("libuv",), 1.0)], seconds=0.1),
        Case("latency-light-client", "5,000 echoes of 64 B a second beside four flat-out senders",
             servers(bench, PEERS, "echo"), _beside_senders, (P50, P99, _SENT),
             [Ratio(P99, PEERS, 0.5)]),
    ]
