"""Reads C files as text, so that the checks need no build."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["sched", "runtime", "net", "shutdown"]

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
NOT_CODE = re.compile(r'''/\*.*?\*/|//[^\n]*|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*\'''', re.S)


def files(tops: list[str]) -> list[Path]:
    return [path for top in tops for path in sorted(Path(top).rglob("*.[ch]"))]


def blank(text: str) -> str:
    """Turns text into spaces, keeping every offset and line number."""
    return re.sub(r"[^\n]", " ", text)


def code(path: Path) -> str:
    """The file without its comments, strings and character constants."""
    return NOT_CODE.sub(lambda match: blank(match[0]), path.read_text(encoding="utf-8"))


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def resolve(source: Path, name: str) -> Path:
    beside = source.parent / name
    return Path(os.path.normpath(beside if beside.exists() else Path(name)))


def includes(source: Path) -> Iterator[tuple[int, str, Path | None]]:
    """Yields each include's line number, its name, and the project's file if it is quoted."""
    lines = zip(source.read_text(encoding="utf-8").split("\n"), code(source).split("\n"))
    for number, (line, uncommented) in enumerate(lines, 1):
        if "#" in uncommented and (match := INCLUDE.match(line)):
            yield number, match[2], resolve(source, match[2]) if match[1] == '"' else None
