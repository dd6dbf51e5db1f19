"""What a server costs while idle, and what it gives back after a burst."""

import time
from contextlib import nullcontext

from suite.model import Bench, Case, Contender, Limit, Metric, Sample
from suite.process import Process, serve
from workloads.common import PEERS, Load, servers

_PER_CONNECTION = Metric("per_connection", "memory per idle connection", "B")
_IDLE_CPU = Metric("idle_cpu", "CPU in an idle second", "ns")
_PEAK = Metric("peak", "growth in a burst", "B")
_KEPT = Metric("kept", "kept after a burst", "B")

_BASE, _IDLE = Load(1000, 64), Load(10000, 64)
_BURST = Load(256, 256 * 1024, ("--window=4",))
_REST_S = 3  # longer than lull waits before it returns memory


def _resident(server: Process) -> int:
    """Pages of files are left out: they are code, and the kernel drops them at will."""
    return server.memory("RssAnon") + server.memory("RssShmem")


def _rested(server: Process) -> int:
    time.sleep(_REST_S)
    return _resident(server)


def _measure(bench: Bench, who: Contender, seconds: float) -> Sample:
    # The base load pays for whatever a server sets up once, so only the marginal cost is left.
    with serve(who, bench.server_cpus) as (server, address), \
            _BASE.connect(bench, server, address) as run_base:
        run_base(max(seconds, who.warm_up_s))
        base = _rested(server)
        with _IDLE.connect(bench, server, address) as run_idle:
            run_idle(seconds)
            idle = _rested(server)
            cpu_ns = server.cpu_ns()
            time.sleep(1)
            cpu_ns = server.cpu_ns() - cpu_ns
            with _BURST.connect(bench, server, address) as run_burst:
                run_burst(seconds)
                peak = server.memory("VmHWM") - server.memory("RssFile")
        return {_PER_CONNECTION.key: (idle - base) / _IDLE.connections, _IDLE_CPU.key: cpu_ns,
                _PEAK.key: peak - base, _KEPT.key: _rested(server) - base}


def cases(bench: Bench) -> list[Case]:
    return [Case("memory", "10,000 idle connections; then a burst, after which they all close",
                 servers(bench, PEERS, "echo"),
                 lambda bench, who: nullcontext(lambda seconds: _measure(bench, who, seconds)),
                 (_PER_CONNECTION, _IDLE_CPU, _PEAK, _KEPT),
                 [Limit(_PER_CONNECTION, 200), Limit(_IDLE_CPU, 0), Limit(_KEPT, 1 << 20)],
                 rounds=1, warm_up=False)]
