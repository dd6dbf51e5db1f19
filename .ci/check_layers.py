"""Checks that includes point one way between the layers, and that liburing stays in the driver."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["sched", "runtime", "net", "shutdown"]
PRIVATE = [*LAYERS, "tests", "perf", "examples"]
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
RING_HEADER = re.compile(r"liburing(\.h|/.*)|linux/io_uring\.h")


def is_ring_driver(path: Path) -> bool:
    return path.parent == Path("runtime/driver") and path.name.startswith("ring")


def may_include(top: str) -> list[str]:
    if top in LAYERS:
        return LAYERS[:LAYERS.index(top) + 1]
    return [top]


def resolve(source: Path, name: str) -> Path:
    beside = source.parent / name
    return Path(os.path.normpath(beside if beside.exists() else Path(name)))


def includes(source: Path) -> Iterator[tuple[int, str, Path | None]]:
    """Yields each include's line number, its name, and the project's file if it is quoted."""
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            yield number, match[2], resolve(source, match[2]) if match[1] == '"' else None


def brings_liburing(name: str, target: Path | None) -> bool:
    if target is not None and target.exists() and is_ring_driver(target):
        return any(brings_liburing(inner, path) for _, inner, path in includes(target))
    return RING_HEADER.fullmatch(name) is not None


def faults(source: Path) -> Iterator[str]:
    top = source.parts[0]
    for number, name, target in includes(source):
        if target and target.parts[0] in PRIVATE and target.parts[0] not in may_include(top):
            yield f"{source}:{number}: {top}/ must not include {target}"
        if not is_ring_driver(source) and brings_liburing(name, target):
            yield f"{source}:{number}: only runtime/driver/ring* may see liburing, which {name} brings in"


def main() -> int:
    sources = [path for top in [*LAYERS, "include", "examples"]
               for path in sorted(Path(top).rglob("*.[ch]"))]
    found = [fault for source in sources for fault in faults(source)]
    if not sources:
        found.append("no sources: run this from the top of the checkout")
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
