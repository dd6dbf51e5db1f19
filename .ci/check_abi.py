"""Usage: check_abi.py check|write LIBRARY BASELINE

Fails if a program built against the baseline's headers could not run on the library.
"""

import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path

# Passed with their size, or only ever made by the library.
MAY_GROW = {"lull_config", "lull_handler", "lull_report", "lull_stats", "lull_tls_options",
            "lull_udp_handler", "lull_outcome", "lull_datagram"}

ABIDW = ["abidw", "--exported-interfaces-only", "--drop-undefined-syms", "--no-architecture",
         "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed",
         "--no-parameter-names", "--no-write-default-sizes", "--type-id-style", "hash"]


def headers() -> str:
    text = "".join(path.read_text() for path in sorted(Path("include/lull").glob("*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


def make_opaque(corpus: ET.Element) -> None:
    """abidw's own --drop-private-types leaves some of these structs' fields in."""
    opaque = set(re.findall(r"typedef struct (\w+) \1;", headers()))
    for struct in corpus.iter("class-decl"):
        if struct.get("name") in opaque:
            del struct[:]
            struct.attrib.pop("size-in-bits", None)
            struct.set("is-declaration-only", "yes")


def exported(corpus: ET.Element) -> list[ET.Element]:
    """The exported functions and the types that they reach, in an order that is stable."""
    types = {node.get("id"): node for node in corpus.findall("abi-instr/*[@id]")}
    functions = corpus.findall("abi-instr/function-decl[@elf-symbol-id]")
    if len(functions) != len(corpus.findall("elf-function-symbols/*")):
        sys.exit("the library's debug information does not cover all of its functions")
    found = sorted(functions, key=lambda node: node.attrib["name"])
    for node in found:
        for part in node.iter():
            for key in ("type-id", "naming-typedef-id"):
                if part.get(key) in types:
                    found.append(types.pop(part.get(key)))
    return found


def constants() -> ET.Element:
    """Enums that have no name are in no function's type, so abidw does not see them."""
    listed = ET.Element("constants")
    for body in re.findall(r"^enum \{(.*?)\}", headers(), flags=re.S | re.M):
        for name, value in re.findall(r"(\w+) = ([^,]+)", body):
            ET.SubElement(listed, "constant", name=name, value=value.strip())
    return listed


def describe(library: str) -> ET.Element:
    corpus = ET.fromstring(subprocess.check_output([*ABIDW, library]))
    make_opaque(corpus)
    unit = ET.Element("abi-instr", {"address-size": "64", "path": "lull.h", "language": "LANG_C11"})
    unit.extend(exported(corpus))
    corpus[:] = [*(part for part in corpus if part.tag != "abi-instr"), unit, constants()]
    return corpus


def forget_growth(old: ET.Element, new: ET.Element) -> None:
    """Hides the fields past a struct's old size. One in its old padding stays, since programs
    leave garbage there. A suppression for abidiff would also hide other changes to the struct."""
    sizes = {struct.get("name"): int(struct.attrib["size-in-bits"])
             for struct in old.iter("class-decl") if struct.get("name") in MAY_GROW}
    for struct in new.iter("class-decl"):
        size = sizes.get(struct.get("name"))
        if size and int(struct.attrib["size-in-bits"]) > size:
            struct[:] = [field for field in struct
                         if int(field.attrib["layout-offset-in-bits"]) < size]
            struct.set("size-in-bits", str(size))


def keeps_constants(old: ET.Element, new: ET.Element) -> bool:
    now = [constant.attrib for constant in new.iter("constant")]
    lost = [constant.attrib for constant in old.iter("constant") if constant.attrib not in now]
    for constant in lost:
        print(f"{constant['name']} is no longer {constant['value']}")
    return not lost


def keeps_functions(old: ET.Element, new: ET.Element) -> bool:
    forget_growth(old, new)
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, "old"), Path(scratch, "new")]
        for path, corpus in zip(paths, (old, new)):
            corpus[:] = [part for part in corpus if part.tag != "constants"]
            save(corpus, path)
        return subprocess.call(["abidiff", "--no-default-suppression", "--no-added-syms",
                                *map(str, paths)]) == 0


def save(corpus: ET.Element, path: Path) -> None:
    ET.indent(corpus, " ")
    path.write_text(ET.tostring(corpus, encoding="unicode") + "\n")


def main() -> None:
    if len(sys.argv) != 4 or sys.argv[1] not in ("check", "write"):
        sys.exit(__doc__)
    new, baseline = describe(sys.argv[2]), Path(sys.argv[3])
    if sys.argv[1] == "write":
        save(new, baseline)
        return
    old = ET.parse(baseline).getroot()
    if not all([keeps_constants(old, new), keeps_functions(old, new)]):
        sys.exit("The ABI has changed incompatibly. Undo that, or raise the major version and run "
                 "`make abi-baseline`.")
    print(f"The ABI is compatible with {baseline}")


if __name__ == "__main__":
    main()
