"""lull on its epoll driver, as in a container that forbids io_uring, beside libuv."""

from dataclasses import replace

from suite.model import SUBJECT, Bench, Case, Contender, Ratio
from workloads import bulk, churn, echo, pipeline

_CASES = ("echo-64B-1", "echo-64B-64", "echo-4KiB-1000", "pipeline", "bulk-16", "churn")


def _on_epoll(who: Contender) -> Contender:
    return replace(who, env={**who.env, "LULL_BACKEND": "epoll"}) if who.name == SUBJECT else who


def _repeat(case: Case) -> Case:
    contenders = [_on_epoll(who) for who in case.contenders if who.library in (SUBJECT, "libuv")]
    peers = tuple(who.name for who in contenders if who.name != SUBJECT)
    return replace(case, name=f"epoll-{case.name}", title=f"On epoll: {case.title}",
                   contenders=contenders,
                   targets=[Ratio(metric, peers, 1.0)
                            for metric in case.metrics if metric.higher_is_better])


def cases(bench: Bench) -> list[Case]:
    return [_repeat(case) for workload in (echo, pipeline, bulk, churn)
            for case in workload.cases(bench) if case.name in _CASES]
