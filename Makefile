# make [all]      the static and shared libraries, and the examples
# make test       the tests; T=NAME runs the suite NAME_test.c alone
# make deps       the Debian or Ubuntu packages that are missing; also deps-perf and deps-lint
# make install    under PREFIX, with DESTDIR, LIBDIR, INCLUDEDIR and BINDIR; also uninstall
# make dist, drills, soak, limits, abi, musl, lint, format and clean
#
# BUILD=DIR                   where everything built goes
# ALLOCATOR=jemalloc|system
# SANITIZE=address|thread     address includes undefined; both use the system allocator
# WITH_TLS=0, WITH_DNS=0      without OpenSSL, and without c-ares
# WERROR=1                    warnings are errors
# V=1                         prints each command
# CC, CPPFLAGS, CFLAGS, LDFLAGS and LDLIBS are honoured.
#
# The rules are in .make/. examples/*.mk, perf/*.mk and tests/*.mk add theirs, as follows:
# - examples/NAME.c, with any examples/NAME/*.c, becomes $(BUILD)/examples/NAME.
# - tests/DIR/NAME_test.c becomes $(BUILD)/tests/NAME_test. It links with tests/support/, may call
#   the library's internals, and runs with BUILD_DIR and SOURCE_DIR in its environment. What else
#   it needs built is a prerequisite of run-NAME_test.
# - One program's flags are target-specific, and never reach the library:
#       $(BUILD)/examples/NAME: CFLAGS += $(call pkg,--cflags foo)
#       $(BUILD)/examples/NAME: LDLIBS += $(call pkg,--libs foo)
#   LINT_CFLAGS takes the include paths that linting such a program needs.
# - Any DIR/NAME.c compiles to $(OBJ)/DIR/NAME.o. The recipe $(LINK) links a target's objects and
#   archives; $(LINK) $(LULL_LIBS) does so when $(STATIC_LIB) is among them.
# - Packages are added to DEPS_BASE, DEPS_PERF or DEPS_LINT.
# - `make -j deps demo` must work before any package is there. So $(shell) and $(call pkg) are
#   expanded only by recipes (never :=), and a rule that compiles nothing waits with | $(FIRST).

BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
TEST_TIMEOUT ?= 300
ALLOCATOR ?= jemalloc
WITH_TLS ?= 1
WITH_DNS ?= 1

MAKEFLAGS += --no-builtin-rules

# The suites mostly wait, so the README's commands run in parallel unless -j says otherwise.
ifeq ($(MAKELEVEL)$(filter-out all deps demo test,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: all clean FORCE

VERSION := $(shell sed -n 's/.*define LULL_VERSION "\(.*\)"/\1/p' include/lull/base.h)
MAJOR := $(firstword $(subst ., ,$(VERSION)))

# The goals that must end before anything is built, even under -j.
FIRST := $(filter clean deps deps-%,$(MAKECMDGOALS))

# In this order, since each uses variables of those before it.
include $(patsubst %,.make/%.mk,flags rules deps library examples tests install)
include $(wildcard .package/*.mk examples/*.mk perf/*.mk tests/*.mk .ci/*.mk)

all: programs $(DL_LIB)

clean:
	rm -rf $(BUILD)
