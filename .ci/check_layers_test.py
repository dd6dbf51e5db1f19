"""Runs check_layers.py on small trees, to show that each rule can fail and what it lets pass."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().with_name("check_layers.py")
A_CALLS_B = {"net/a.c": "int b(void);\nint a(void) {\n    return b();\n}\n"}


class CheckLayers(unittest.TestCase):
    def expect(self, tree: dict[str, str], *faults: str) -> None:
        """The check must print each fault and fail, or pass in silence if there are none."""
        with tempfile.TemporaryDirectory() as top:
            for name, text in tree.items():
                Path(top, name).parent.mkdir(parents=True, exist_ok=True)
                Path(top, name).write_text(text, encoding="utf-8")
            run = subprocess.run([sys.executable, "-B", CHECK], cwd=top, text=True, timeout=60,
                                 capture_output=True, check=False)
        self.assertEqual((run.returncode, bool(run.stderr)), (1, True) if faults else (0, False),
                         f"{tree}\n{run.stderr}")
        for fault in faults:
            self.assertIn(fault, run.stderr)

    def test_an_empty_tree_fails(self) -> None:
        self.expect({}, "no sources")

    def test_includes_point_down(self) -> None:
        self.expect({"net/a.c": '#include "sched/b.h"', "sched/b.h": ""})
        self.expect({"sched/a.c": '#include "net/b.h"', "net/b.h": ""},
                    "sched/a.c:1: sched/ must not include net/b.h")

    def test_liburing_stays_in_the_driver(self) -> None:
        ring = {"runtime/driver/ring.h": "#include <liburing.h>"}
        self.expect(ring)
        self.expect({**ring, "net/a.c": '#include "runtime/driver/ring.h"'}, "may see liburing")

    def test_a_cycle_of_includes(self) -> None:
        self.expect({"net/a.c": '#include "net/a.h"\n#include "net/b.h"', "net/a.h": "",
                     "net/b.h": '#include "net/c.h"', "net/c.h": '#include "net/a.h"'},
                    "cycle: net/a -> net/b -> net/c -> net/a", "net/a.c:2 includes net/b.h")

    def test_a_cycle_of_uses(self) -> None:
        for use in ["int c(void) { return a(); }", "static const struct ops ops = {.run = a};",
                    "#define CALL() \\\n    a()", "static inline void c(void) { defer(a, 1); }"]:
            self.expect({**A_CALLS_B, "net/b.c": "int b(void) { return 0; }",
                         "net/b.h": f"int a(void);\n{use}"},
                        "cycle: net/a -> net/b -> net/a", "net/a.c:3 uses b", "uses a")

    def test_a_cycle_through_a_variable(self) -> None:
        for variable in ["int v;", "_Thread_local struct s *v = NULL;", "const int v[2] = {1, 2};",
                         "void (*v)(int);", "struct s { int m; } v;", "_Atomic(int) v;"]:
            self.expect({"net/a.c": f"{variable}\nvoid a(void) {{ lull_b(); }}",
                         "net/b.c": "extern int v;\nvoid lull_b(void) { use(v); }"},
                        "uses v", "uses lull_b")

    def test_a_cycle_through_a_header_and_a_public_wrapper(self) -> None:
        self.expect({"net/a.c": "void a(void) { lull_b(); }", "net/all.h": "void a(void);",
                     "net/b.c": '#include "net/all.h"\nvoid lull_b_sized(void) { a(); }'},
                    "uses lull_b", "uses a")

    def test_what_only_looks_like_a_use(self) -> None:
        for text in ['int b(void) { /* a() */ return puts("a()") + \'a\'; } // a()',
                     "struct a { int a; };\nint b(struct a *s) { return s->a; }",
                     "int b(int a) { return a; }", '/*\n#include "net/a.c"\n*/ int b(void) {}',
                     "static int a(void) { return 0; }\nint b(void) { return a(); }"]:
            self.expect({**A_CALLS_B, "net/b.c": f"int a(void);\n{text}"})
        self.expect({**A_CALLS_B, "net/b.c": "int b(void) { return offsetof(struct s, a); }"})

    def test_alternatives_are_not_linked_together(self) -> None:
        tree = {"net/tls/absent.c": "void lull_a(void) { lull_x(); }\nvoid lull_b(void) {}",
                "net/tls/openssl.c": "void lull_a(void) {}\nvoid lull_c(void) { lull_y(); }",
                "net/x.c": "void lull_x(void) { lull_c(); }",
                "net/y.c": "void lull_y(void) { lull_b(); }"}
        self.expect(tree)
        self.expect({**tree, "net/x.c": "void lull_x(void) { lull_b(); }"},
                    "cycle: net/tls/absent -> net/x -> net/tls/absent")

    def test_a_full_folder(self) -> None:
        for folder in ["net/conn", "tests/net"]:
            tree = {"net/a.c": "", **{f"{folder}/{number}.c": "" for number in range(24)}}
            self.expect(tree)
            self.expect({**tree, f"{folder}/more.h": ""}, f"{folder}/: 25 source files")

    def test_a_state_has_one_writer(self) -> None:
        writes = ["conn->read.state = 1", "conn->read.bytes += 1", "conn->read.op.flags |= 1",
                  "conn->read.count++", "--conn->read.count", "use(&conn->read.op)",
                  "conn->read.slots[i] = 0", "job->conn->read.state = 1", "conn->read = none",
                  "use(&job->conn->read.op)", "lull_conn *peer; peer->read.state = 1"]
        text = "void f(void) {" + "".join(f"{write};\n" for write in writes) + "}"
        self.expect({"net/socket/read.c": text, "net/socket/read.h": text})
        self.expect({"net/socket/write.c": text},
                    *(f"write.c:{line + 1}: only net/socket/read.c" for line in range(len(writes))))

    def test_any_file_may_read_a_state(self) -> None:
        self.expect({"net/a.c": """void f(void) {
            x = conn->read.state == 1 && conn->write.bytes >= 2 && (mask & conn->close.flags);
            udp->input.count++;
            conn->reader.count = 0; /* conn->read.state = 1 */
        }"""})


if __name__ == "__main__":
    unittest.main()
