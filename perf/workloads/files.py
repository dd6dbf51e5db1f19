"""A file from the page cache, sent again and again."""

from dataclasses import replace

from suite.model import Bench, Case, Ratio
from workloads.common import COSTS, PER_CPU, Load, servers

_SIZE = 1 << 20


def cases(bench: Bench) -> list[Case]:
    pooled = bench.program("libuv", "server-libuv_file", "file", str(_SIZE))
    inline = replace(pooled, name="libuv-inline", args=("file-inline", str(_SIZE)))
    return [Case("files", "A file of 1 MiB for each request, on 16 connections",
                 [*servers(bench, (), "file", str(_SIZE)), pooled, inline],
                 Load(16, _SIZE, ("--download",)).start, COSTS,
                 [Ratio(PER_CPU, (pooled.name, inline.name), 1.0)])]
