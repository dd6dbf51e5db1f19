"""A folder is small enough to take in at a glance."""

from collections import Counter
from collections.abc import Iterator

from .source import LAYERS, files

MOST_FILES = 24


def faults() -> Iterator[str]:
    for folder, count in Counter(path.parent for path in files([*LAYERS, "tests"])).items():
        if count > MOST_FILES:
            yield f"{folder}/: {count} source files, and at most {MOST_FILES} are allowed"
