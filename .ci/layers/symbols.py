"""Finds the functions and variables that a C file defines, and the names that it uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .source import blank, code, line_at

DIRECTIVE = re.compile(r"^[ \t]*#(.*\\\n)*.*", re.M)
MACRO_HEAD = re.compile(r"\s*#\s*define\s+\w+(\([^)]*\))?")
ATTRIBUTE = re.compile(r"\b(__attribute__|_Alignas|alignas|_Atomic)\s*"
                       r"\(([^()]|\(([^()]|\([^()]*\))*\))*\)")
# The name that a declaration declares: a pointer to a function, a function, or a variable.
DECLARED = re.compile(r"^[^(]*\(\s*\*[\w\s]*?(\w+)\s*[)\[]|(\w+)\s*\(|(\w+)\s*(?:\[.*)?$", re.S)
# A member or a tag is matched with what precedes it, which leaves the group empty.
NAME = re.compile(r"(?:\.|->|\b(?:struct|union|enum|goto)\s)\s*\w+|\b([A-Za-z_]\w*)")
# A parameter or a local variable, which hides a function of the same name.
LOCAL = re.compile(r"\b(?!(?:return|else|case|do)\b)\w+ +\**(\w+)\s*[=;,)\[]")


@dataclass
class Symbols:
    exported: set[str] = field(default_factory=set)
    static: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)  # by a prototype or an extern
    used: dict[str, int] = field(default_factory=dict)  # with the line of the first use


def declarations(text: str) -> Iterator[tuple[str, int, int]]:
    """Yields each declaration at file scope: the text up to its body or initialiser, and where
    that starts and ends. Without either, the two offsets are equal."""
    head, depth, start, body = "", 0, 0, None
    for mark in re.finditer(r"[{};=]", text):
        if depth == 0 and body is None:
            head += text[start:mark.start()]
            if mark[0] == "=" or (mark[0] == "{" and head.rstrip().endswith(")")):
                body = mark.start()
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        start = mark.end()
        ends_function = mark[0] == "}" and body is not None and text[body] == "{"
        if depth == 0 and (mark[0] == ";" or ends_function):
            yield head, start if body is None else body, start
            head, body = "", None


def is_variable(head: str) -> bool:
    """Tells a variable without an initialiser from a prototype, a type or an extern."""
    if re.search(r"\b(extern|typedef)\b|^\s*(struct|union|enum)\s*\w*\s*$", head):
        return False
    return re.match(r"[^(\[]*\((?!\s*\*)", head) is None


def read(path: Path) -> Symbols:
    text, found = code(path), Symbols()

    def note_uses(start: int, end: int, hidden: set[str]) -> None:
        for name in NAME.finditer(text, start, end):
            if name[1] and name[1] not in hidden and name[1] not in found.used:
                found.used[name[1]] = line_at(text, name.start())

    plain = ATTRIBUTE.sub(lambda match: blank(match[0]),
                          DIRECTIVE.sub(lambda match: blank(match[0]), text))
    for head, start, end in declarations(plain):
        if declared := DECLARED.search(head.strip()):
            name = declared[1] or declared[2] or declared[3]
            if start == end and not is_variable(head):
                found.declared.add(name)
            elif re.search(r"\b(static|static_assert|_Static_assert)\b", head):
                found.static.add(name)
            else:
                found.exported.add(name)
        note_uses(start, end, set(LOCAL.findall(head + plain[start:end])))
    for directive in DIRECTIVE.finditer(text):
        if macro := MACRO_HEAD.match(text, directive.start(), directive.end()):
            note_uses(macro.end(), directive.end(), set(re.findall(r"\w+", macro[0])))
    return found
