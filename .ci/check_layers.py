"""Checks the library's structure against the rules in layers/, from the top of the checkout."""

import sys

from layers import cycles, direction, folders, source, writers


def main() -> int:
    found = [*direction.faults(), *cycles.faults(), *folders.faults(), *writers.faults()]
    if not source.files(source.LAYERS):
        found.append("no sources: run this from the top of the checkout")
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
