"""Each state of a connection is written by one file, with its header."""

import re
from collections.abc import Iterator
from pathlib import Path

from .source import LAYERS, code, files, line_at

WRITERS = {
    "read": "net/socket/read.c",
    "write": "net/socket/write.c",
    "close": "net/socket/close.c",
    "drain": "net/stream/drain.c",
    "answer": "net/stream/answer.c",
    "input": "net/stream/input.c",
}

CONNECTION = re.compile(r"\blull_conn\s*\*\s*(?:const\s+)?(\w+)")
# clang-format puts a space after a binary &, and none after the one that takes an address.
ACCESS = re.compile(rf"""
    (?P<before> (?: \+\+ | -- | (?<!&)& ) \(* )?
    \b (?: \w+ (?: -> | \. ) )* (?P<owner> \w+ ) -> (?P<state> {"|".join(WRITERS)} ) \b
    (?P<member> (?: \.\w+ | \[ [^]]* \] )* )
    (?: (?P<pointer> -> ) | \s* (?P<after> \+\+ | -- | (?: [-+*/%&|^] | << | >> )? = (?!=) ) )?
""", re.X)


def writes(access: re.Match[str]) -> bool:
    """What a member points to is not part of the state."""
    prefixed = access["before"] and access["member"] and not access["pointer"]
    return bool(prefixed or access["after"])


def faults() -> Iterator[str]:
    for path in files(LAYERS):
        text = code(path)
        connections = {"conn", *CONNECTION.findall(text)}
        for access in ACCESS.finditer(text):
            writer = Path(WRITERS[access["state"]])
            allowed = path.with_suffix(".c") == writer
            if not allowed and access["owner"] in connections and writes(access):
                yield (f"{path}:{line_at(text, access.start())}: only {writer} may write "
                       f"{access['owner']}->{access['state']}{access['member']}")
