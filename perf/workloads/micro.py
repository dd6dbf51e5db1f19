"""Posts and timers, measured inside one process by the programs of perf/micro."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from suite.model import CORNER_PREFIX, Bench, Case, Contender, Metric, Ratio, Sample, Trial
from suite.process import launch, parse_sample

POST_RATE = Metric("rate", "posts per second", "1/s", higher_is_better=True)
POST_CPU = Metric("cpu", "CPU per post", "ns")
TRIP_RATE = replace(POST_RATE, label="round trips per second")
TRIP_CPU = replace(POST_CPU, label="CPU per round trip")
TIMER_CALLS = [Metric(call, call, "ns") for call in ("start", "restart", "stop")]

_JVM_WARM_UP_S = 1.5
# Timers outlive a small young generation, and first touches of a large one would be timed.
_TIMER_HEAP = "-Xms2g -XX:+AlwaysPreTouch"


@contextmanager
def _start(bench: Bench, who: Contender) -> Iterator[Trial]:
    with launch(who, who.args, bench.both_cpus) as process:
        def trial(seconds: float) -> Sample:
            process.write_line(str(seconds))
            return parse_sample(process.read_line())

        yield trial


def _netty(bench: Bench, name: str, *args: str) -> Contender:
    env = {"NETTY_HEAP": _TIMER_HEAP} if args[0] == "timers" else {}
    return replace(bench.program(name, "micro-netty", *args), env=env, warm_up_s=_JVM_WARM_UP_S)


def _contenders(bench: Bench, *args: str) -> list[Contender]:
    native = [bench.program(name, f"micro-{name}", *args) for name in ("lull", "libuv", "libevent")]
    return [*native, _netty(bench, "netty", *args)]


def _peers(contenders: list[Contender]) -> tuple[str, ...]:
    return tuple(who.name for who in contenders[1:])


def _posts(bench: Bench, name: str, title: str, *args: str) -> Case:
    contenders = _contenders(bench, *args)
    rate, cpu = (TRIP_RATE, TRIP_CPU) if args == ("pingpong",) else (POST_RATE, POST_CPU)
    return Case(f"posts-{name}", title, contenders, _start, [rate, cpu],
                [Ratio(rate, _peers(contenders), 1.5)], seconds=0.1)


def _timers(bench: Bench, name: str, count: int) -> Case:
    args = ("timers", str(count))
    contenders = [*_contenders(bench, *args), _netty(bench, "netty-wheel", *args, "wheel")]
    return Case(f"timers-{name}", f"Time per call among {count:,} armed timers", contenders,
                _start, TIMER_CALLS, [Ratio(call, _peers(contenders), 0.5) for call in TIMER_CALLS],
                rounds=5, seconds=0.15)


def _corner(bench: Bench, name: str, title: str, metric: Metric, *args: str) -> Case:
    contenders = _contenders(bench, *args)[:-1]
    return Case(CORNER_PREFIX + name, title, contenders, _start, [metric],
                [Ratio(metric, _peers(contenders), 1.0)], rounds=5, seconds=0.06)


def _corners(bench: Bench) -> Iterator[Case]:
    for count in (3, 15):
        yield _corner(bench, f"posts-{count}", f"`lull_post` from {count} threads", POST_RATE,
                      "posts", str(count))
    for count in (1, 3):
        yield _corner(bench, f"posts-after-{count}", f"`lull_post_after` 3 ms, senders: {count}",
                      POST_RATE, "posts", str(count), "3")
    for count in (300, 15000):
        for call in TIMER_CALLS:
            yield _corner(bench, f"timers-{call.key}-{count}",
                          f"Timer {call.key} among {count:,}, delays from 150 ms", call,
                          "timers", str(count), "150")


def cases(bench: Bench) -> list[Case]:
    return [
        _posts(bench, "thread", "Posts from one other thread", "posts", "1"),
        _posts(bench, "threads", "Posts from two other threads", "posts", "2"),
        _posts(bench, "stream", "Posts from one loop to another", "stream"),
        _posts(bench, "pingpong", "One post at a time between two loops", "pingpong"),
        _timers(bench, "1k", 1000),
        _timers(bench, "1m", 1_000_000),
        *_corners(bench),
    ]
