"""Includes point down the layers, and liburing stays in the ring driver."""

import re
from collections.abc import Iterator
from pathlib import Path

from .source import LAYERS, files, includes

PRIVATE = [*LAYERS, "tests", "perf", "examples"]
RING_HEADER = re.compile(r"liburing(\.h|/.*)|linux/io_uring\.h")


def is_ring_driver(path: Path) -> bool:
    return path.parent == Path("runtime/driver") and path.name.startswith("ring")


def may_include(top: str) -> list[str]:
    if top in LAYERS:
        return LAYERS[:LAYERS.index(top) + 1]
    return [top]


def brings_liburing(name: str, target: Path | None) -> bool:
    if target is not None and target.exists() and is_ring_driver(target):
        return any(brings_liburing(inner, path) for _, inner, path in includes(target))
    return RING_HEADER.fullmatch(name) is not None


def faults() -> Iterator[str]:
    for source in files([*LAYERS, "include", "examples"]):
        top = source.parts[0]
        for number, name, target in includes(source):
            if target and target.parts[0] in PRIVATE and target.parts[0] not in may_include(top):
                yield f"{source}:{number}: {top}/ must not include {target}"
            if not is_ring_driver(source) and brings_liburing(name, target):
                yield (f"{source}:{number}: only runtime/driver/ring* may see liburing, "
                       f"which {name} brings in")
