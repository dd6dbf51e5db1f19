"""Makes a man page of each public header, and a link to it for each of its functions."""

import argparse
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

INCLUDE = Path(__file__).parents[1] / "include"
SCAFFOLD = re.compile(
    r"^(#(if|else|endif|include|define LULL_(\w*H$|API|\w+_DECLS)).*|LULL_\w+_DECLS|// clang-.*)\n",
    re.MULTILINE)
INLINE_BODY = re.compile(r"\)\n\{\n.*?\n\}$", re.MULTILINE | re.DOTALL)
ITEM = re.compile(r"^(?:/\*(.*?)\*/\n)?((?:[^\n]+\n|\n(?= ))*)", re.MULTILINE | re.DOTALL)
FUNCTION = re.compile(r"^(?:LULL_API|static inline) [^(]*?(\w+)\(", re.MULTILINE)
OTHER_NAME = re.compile(
    r"^(?:#define |enum \{ |typedef struct \w+ |typedef \w+ |(?:typedef enum .*)?\} )(\w+)",
    re.MULTILINE)


@dataclass(frozen=True)
class Item:
    """A comment, and the declarations below it as far as an empty line outside braces."""

    comment: str
    code: str

    def functions(self) -> list[str]:
        return FUNCTION.findall(self.code)

    def is_plumbing(self) -> bool:
        """Programs call the inline wrappers of the functions that take a struct's size."""
        return bool(self.functions()) and all(name.endswith("_sized") for name in self.functions())


def items_of(header: Path) -> list[Item]:
    text = INLINE_BODY.sub(");", SCAFFOLD.sub("\n", header.read_text()))
    found = [Item(re.sub(r"^ \* ?", "", comment.strip(), flags=re.MULTILINE), code.rstrip())
             for comment, code in ITEM.findall(text) if comment or code]
    return [item for item in found if not item.is_plumbing()]


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def verbatim(text: str) -> str:
    return f".PP\n.EX\n{escaped(text)}\n.EE"


def prose(comment: str) -> Iterator[str]:
    for paragraph in filter(None, comment.split("\n\n")):
        if "  " in paragraph:
            yield verbatim(paragraph)
        else:
            yield ".PP\n" + re.sub(r"\b(lull_\w+)\(\)", r"\\fB\1\\fR()", escaped(paragraph.strip()))


def without_linkage(code: str) -> str:
    """Continuation lines move left with the line that they continue."""
    def shifted(declaration: re.Match[str]) -> str:
        return textwrap.dedent(" " * len(declaration[1]) + declaration[2])

    return re.sub(r"^(LULL_API |static inline )([^;]*;)", shifted, code, flags=re.MULTILINE)


def page(name: str, items: list[Item], related: list[str], version: str) -> str:
    opening, *rest = items
    summary = re.split(r"\.(?:\s|$)", opening.comment.removeprefix("lull: "))[0]
    names = [name, *(function for item in rest for function in item.functions())]
    parts = [f'.TH {escaped(name.upper())} 3 "" "lull {version}"', ".nr HY 0", ".nh", ".ad l",
             ".SH NAME", escaped(f"{', '.join(names)} - {' '.join(summary.split())}"),
             ".SH SYNOPSIS", ".B #include <lull.h>",
             ".SH DESCRIPTION", *prose(opening.comment)]
    for item in rest:
        title = ", ".join(item.functions() or OTHER_NAME.findall(item.code)) or "Declarations"
        parts += [f".SS {title}", verbatim(without_linkage(item.code)), *prose(item.comment)]
    parts += [".SH SEE ALSO", ",\n".join(f".BR {escaped(other)} (3)" for other in related)]
    return "\n".join(parts) + "\n"


def pages(version: str) -> Iterator[tuple[str, str]]:
    parts = {f"lull-{header.stem}": header for header in sorted(INCLUDE.glob("lull/*.h"))}
    yield "lull", page("lull", items_of(INCLUDE / "lull.h"), list(parts), version)
    for name, header in parts.items():
        items = items_of(header)
        yield name, page(name, items, ["lull"], version)
        for item in items:
            for function in item.functions():
                yield function, f".so man3/{name}.3\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["install", "uninstall"])
    parser.add_argument("version")
    parser.add_argument("directory", type=Path, help="such as /usr/local/share/man/man3")
    args = parser.parse_args()
    for name, text in pages(args.version):
        path = args.directory / f"{name}.3"
        path.unlink(missing_ok=True)
        if args.action == "install":
            args.directory.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


if __name__ == "__main__":
    main()
