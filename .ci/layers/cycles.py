"""No file of the library depends on itself through others. A .c with its .h is one module, which
depends on those that it includes and on those whose functions or variables it uses."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from . import symbols
from .source import LAYERS, files, includes

# A build links one of each pair, so a path through both is no cycle.
ALTERNATIVES = [
    ("runtime/memory/alloc_jemalloc*", "runtime/memory/alloc_system*"),
    ("net/tls/openssl*", "net/tls/absent*"),
    ("net/dns/ares*", "net/dns/absent*"),
]

# For each module, those that it depends on, with the reason.
Graph = dict[Path, dict[Path, str]]


def module(path: Path) -> Path:
    return path.with_suffix("")


def is_public(name: str) -> bool:
    return name.startswith("lull_")


def in_scope(path: Path, sources: dict[Path, symbols.Symbols],
             headers: dict[Path, dict[Path, int]]) -> set[str]:
    """What the file and its headers declare. Any other name, such as a member's that is passed to
    a macro, cannot mean another file's function."""
    reached = [path]
    for each in reached:
        reached += [header for header in headers[each] if header not in reached]
    return {name for each in reached for name in sources[each].declared}


def dependencies() -> Graph:
    sources = {path: symbols.read(path) for path in files(LAYERS)}
    headers = {path: {target: line for line, _, target in includes(path)
                      if target and target in sources} for path in sources}
    definers: dict[str, list[Path]] = defaultdict(list)
    own: dict[Path, set[str]] = defaultdict(set)
    for path, found in sources.items():
        own[module(path)] |= found.exported | found.static
        for name in found.exported:
            # The public headers wrap each lull_NAME_sized() in an inline lull_NAME().
            for alias in {name, name.removesuffix("_sized") if is_public(name) else name}:
                definers[alias].append(module(path))
                own[module(path)].add(alias)

    graph: Graph = {name: {} for name in own}
    for path, found in sources.items():
        edges = graph[module(path)]
        declared = in_scope(path, sources, headers)
        for name, line in found.used.items():
            if name not in own[module(path)] and (name in declared or is_public(name)):
                for definer in definers[name]:
                    edges.setdefault(definer, f"{path}:{line} uses {name}")
        for target, line in headers[path].items():
            if module(target) != module(path):
                edges.setdefault(module(target), f"{path}:{line} includes {target}")
    return graph


def builds(graph: Graph) -> Iterator[Graph]:
    for left_out in product(*ALTERNATIVES):
        linked = {name for name in graph if not any(map(name.match, left_out))}
        yield {user: {used: reason for used, reason in graph[user].items() if used in linked}
               for user in linked}


def shortest_cycle(graph: Graph, start: Path) -> tuple[Path, ...]:
    """Searches breadth first. The cycle starts at its least module, so that it has one spelling."""
    paths: deque[tuple[Path, ...]] = deque([(start,)])
    seen = {start}
    while paths:
        path = paths.popleft()
        for following in graph[path[-1]]:
            if following == start:
                least = path.index(min(path))
                return path[least:] + path[:least]
            if following not in seen:
                seen.add(following)
                paths.append((*path, following))
    return ()


def faults() -> Iterator[str]:
    """Reports the shortest cycle through each module that is on one."""
    graph = dependencies()
    cycles = {shortest_cycle(build, start) for build in builds(graph) for start in build} - {()}
    for cycle in sorted(cycles, key=lambda cycle: (len(cycle), cycle)):
        closed = (*cycle, cycle[0])
        reasons = [graph[user][used] for user, used in zip(closed, closed[1:])]
        yield "\n    ".join(["cycle: " + " -> ".join(map(str, closed)), *reasons])
