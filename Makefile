# make [all]      the static and shared libraries, and the examples
# make test       the tests; T=NAME runs the suite NAME_test.c alone
# make deps       the Debian or Ubuntu packages that are missing; also deps-perf and deps-lint
# make install    under PREFIX, with DESTDIR, LIBDIR, INCLUDEDIR and BINDIR; also uninstall
# make dist, make drills, make soak, make limits, make abi, make musl, make lint, make format, make clean
#
# BUILD=DIR                   where everything built goes
# ALLOCATOR=jemalloc|system
# SANITIZE=address|thread     address includes undefined; both use the system allocator
# WITH_TLS=0, WITH_DNS=0      without OpenSSL, and without c-ares
# WERROR=1                    warnings are errors
# CC, CPPFLAGS, CFLAGS, LDFLAGS and LDLIBS are honoured.
#
# Conventions, also for examples/*.mk, perf/*.mk and tests/*.mk, which are included last:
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
WITH_TLS ?= 1
WITH_DNS ?= 1

$(foreach name,WITH_TLS WITH_DNS,$(if $(filter 0 1,$($(name))),,\
	$(error $(name) is "$($(name))": use 0 or 1)))
with = $(if $(filter 1,$(WITH_$(1))),$(2),$(3))

DEPS_BASE := gcc libc6-dev binutils pkg-config liburing-dev libjemalloc-dev libcmocka-dev python3 \
	$(call with,TLS,libssl-dev) $(call with,DNS,libc-ares-dev)
DEPS_PERF :=
DEPS_LINT := g++ clang lld clang-format clang-tidy shellcheck flake8 mypy libssl-dev libc-ares-dev

MAKEFLAGS += --no-builtin-rules

# The suites mostly wait, so the README's commands run in parallel unless -j says otherwise.
ifeq ($(MAKELEVEL)$(filter-out all deps demo test,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: all programs test install uninstall clean deps deps-perf deps-lint FORCE

VERSION := $(shell sed -n 's/.*define LULL_VERSION "\(.*\)"/\1/p' include/lull/base.h)
MAJOR := $(firstword $(subst ., ,$(VERSION)))
FIRST := $(filter clean deps deps-%,$(MAKECMDGOALS))
pkg = $(shell $(PKG_CONFIG) $(1))

# Flags

for_gcc = $(if $(findstring clang,$(shell $(CC) --version)),,$(1))

SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_thread := -fsanitize=thread
SANITIZE_FLAGS := $(SANITIZE_$(SANITIZE))
ALLOCATOR ?= jemalloc

ifneq ($(SANITIZE),)
ifeq ($(SANITIZE_FLAGS),)
$(error SANITIZE is "$(SANITIZE)": use address or thread)
endif
override ALLOCATOR := system
else
# lld cannot load gcc's plugin.
LTO := -flto $(if $(filter -fuse-ld=lld,$(LDFLAGS)),$(call for_gcc,-fno-use-linker-plugin))
endif
ifeq ($(filter jemalloc system,$(ALLOCATOR)),)
$(error ALLOCATOR is "$(ALLOCATOR)": use jemalloc or system)
endif

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wwrite-strings -Wvla -Wimplicit-fallthrough
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -iquote . -Iinclude
LIB_PACKAGES := $(strip liburing $(filter jemalloc,$(ALLOCATOR)) $(call with,TLS,openssl) \
	$(call with,DNS,libcares))
FEATURES := -DWITH_TLS=$(WITH_TLS) -DWITH_DNS=$(WITH_DNS)

# The user's flags are folded in here, which frees their names for target-specific use.
BASE_CFLAGS := $(LANGUAGE) $(FEATURES) -pthread $(WARNINGS) $(if $(filter 1,$(WERROR)),-Werror) \
	$(SANITIZE_FLAGS) $(CPPFLAGS) $(CFLAGS)
BASE_LDFLAGS := -pthread $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS)
BASE_LDLIBS := $(LDLIBS)
override CFLAGS :=
override LDFLAGS :=
override LDLIBS :=

LIBC_SUPPLEMENT := -include sched/libc.h
DL_CFLAGS = $(BASE_CFLAGS) $(LIBC_SUPPLEMENT) -fPIC -fvisibility=hidden -fno-semantic-interposition \
	-ffunction-sections -fdata-sections $(LTO) $(call pkg,--cflags $(LIB_PACKAGES))
# jemalloc already rules out dlopen, so its build can have the faster thread-local variables.
LIB_CFLAGS = $(DL_CFLAGS) $(if $(filter jemalloc,$(ALLOCATOR)),-ftls-model=initial-exec)
LULL_LIBS = $(call pkg,--libs $(LIB_PACKAGES))

# Those of LDFLAGS that choose the linker, which is all that a partial link can take.
LINKER_FLAGS := $(filter -fuse-ld=% --ld-path=% -B%,$(BASE_LDFLAGS))

# Without this, gcc's partial link would hold bytecode that only the same gcc can read.
MACHINE_CODE = $(call for_gcc,-flinker-output=nolto-rel -flto-partition=one)

say = @$(if $(V),,echo '  $(1) $@';) mkdir -p $(@D)
Q := $(if $(V),,@)

define LINK
$(call say,LINK)
$(Q)$(CC) $(BASE_LDFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $(filter %.o,$^) $(filter %.a,$^) \
	$(LDLIBS) $(BASE_LDLIBS)
endef

# Joins a target's objects into one, optimised across files with the flags $(1).
define link_partly
$(call say,LINK)
$(Q)$(CC) $(if $(LTO),$(filter-out -pthread,$(1)) $(MACHINE_CODE)) $(LINKER_FLAGS) -r -nostdlib \
	-o $@ $(filter %.o,$^)
endef

define ARCHIVE
$(call say,AR)
$(Q)rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)
endef

# Takes the file $(2) out of the Debian package $(1), which would start a daemon if installed.
define unpack
$(call say,UNPACK)
$(Q)rm -rf $@.package && mkdir $@.package && cd $@.package && \
	apt-get download -qq -o APT::Sandbox::User="$$(id -un)" $(1) && dpkg -x $(1)_*.deb .
$(Q)cp $@.package/$(2) $@ && rm -rf $@.package
endef

# A file that changes only when its text does, so that it can be a prerequisite.
record = @mkdir -p $(@D); text='$(subst ','\'',$(1))'; \
	[ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@

OBJ := $(BUILD)/obj
objects = $(patsubst %.c,$(OBJ)/%.o,$(1))

$(BUILD)/flags: FORCE | $(FIRST)
	@$(PKG_CONFIG) --exists 'liburing >= 2.3' $(LIB_PACKAGES) || \
		{ echo 'lull needs $(LIB_PACKAGES:liburing=liburing 2.3+): try "make deps"' >&2; exit 1; }
	$(call record,$(CC) $(LIB_CFLAGS) $(BASE_LDFLAGS) $(BASE_LDLIBS) $(LULL_LIBS))

$(OBJ)/%.o: %.c $(BUILD)/flags
	$(call say,CC)
	$(Q)$(CC) $(BASE_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The library

LEFT_OUT := $(filter-out runtime/memory/alloc_$(ALLOCATOR).c,$(wildcard runtime/memory/alloc_*.c)) \
	$(call with,TLS,net/tls/absent.c,net/tls/openssl%.c) \
	$(call with,DNS,net/dns/absent.c,net/dns/ares%.c)
ALL_LIB_SOURCES := $(wildcard $(foreach top,sched runtime net shutdown,$(top)/*.c $(top)/*/*.c))
LIB_SOURCES := $(filter-out $(LEFT_OUT),$(ALL_LIB_SOURCES))
LIB_OBJECTS := $(call objects,$(sort $(LIB_SOURCES)))
STATIC_LIB := $(BUILD)/liblull.a
SHARED_LIB := $(BUILD)/liblull.so.$(VERSION)

$(LIB_OBJECTS): $(OBJ)/%.o: %.c $(BUILD)/flags
	$(call say,CC)
	$(Q)$(CC) $(LIB_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/sources: FORCE | $(FIRST)
	$(call record,$(LIB_OBJECTS) $(SUPPORT_OBJECTS))

# The whole library, optimised across files. Both libraries and the tests run this same code.
$(OBJ)/whole.o: $(LIB_OBJECTS) $(BUILD)/sources
	$(call link_partly,$(LIB_CFLAGS))

# Internal names have no prefix, and would clash with those of a program that links statically.
$(OBJ)/lull.o: $(OBJ)/whole.o
	$(Q)$(OBJCOPY) --localize-hidden $< $@

$(STATIC_LIB): $(OBJ)/lull.o
	$(ARCHIVE)

# For the shared library whose name is $(1), in the directory $(2).
link_sonames = ln -sf $(1).so.$(VERSION) "$(2)/$(1).so.$(MAJOR)" && \
	ln -sf $(1).so.$(MAJOR) "$(2)/$(1).so"

# clang leaves a sanitizer's symbols for the program to define. After a dlclose(), exit() and OpenSSL
# may still call into the library, so it stays loaded.
SHARED_LDFLAGS = -shared -Wl,-soname,$(@F:.$(VERSION)=.$(MAJOR)) -Wl,-Bsymbolic-functions \
	-Wl,--version-script=runtime/lull.map -z nodelete $(if $(SANITIZE),,-z defs)

$(SHARED_LIB): $(OBJ)/lull.o runtime/lull.map
	$(LINK) $(SHARED_LDFLAGS) $(LULL_LIBS)
	$(Q)$(call link_sonames,liblull,$(@D))

# The same library for dlopen, which cannot load jemalloc: on the system allocator, and with
# thread-local variables that need no room in the static TLS block.
DL_LIB := $(BUILD)/liblull-dl.so.$(VERSION)
DL_OBJECTS := $(patsubst %.c,$(OBJ)/dl/%.o,$(sort $(LIB_SOURCES:%_jemalloc.c=%_system.c)))

$(DL_OBJECTS): $(OBJ)/dl/%.o: %.c $(BUILD)/flags
	$(call say,CC)
	$(Q)$(CC) $(DL_CFLAGS) -MMD -MP -c -o $@ $<

$(OBJ)/dl/whole.o: $(DL_OBJECTS) $(BUILD)/sources
	$(call link_partly,$(DL_CFLAGS))

$(DL_LIB): $(OBJ)/$(if $(filter jemalloc,$(ALLOCATOR)),dl/)whole.o runtime/lull.map
	$(LINK) $(SHARED_LDFLAGS) $(call pkg,--libs $(filter-out jemalloc,$(LIB_PACKAGES)))
	$(Q)$(call link_sonames,liblull-dl,$(@D))

# All of lull.pc but the directories, which only `make install` knows.
$(BUILD)/lull.pc.in: $(BUILD)/flags include/lull/base.h
	$(Q)printf '%s\n' 'Name: lull' \
		'Description: Network runtime on io_uring that accounts for every byte it accepts' \
		'Version: $(VERSION)' 'Cflags: -I$${includedir}' \
		'Libs: $(strip -L$${libdir} -llull $(SANITIZE_FLAGS))' \
		'Libs.private: $(strip $(call pkg,--static --libs $(LIB_PACKAGES)) -pthread)' >$@

LIBRARY := $(STATIC_LIB) $(SHARED_LIB) $(BUILD)/lull.pc.in

# Examples

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

$(EXAMPLES): $(BUILD)/%: $$(call objects,$$*.c $$(wildcard $$*/*.c)) $(STATIC_LIB)
	$(LINK) $(LULL_LIBS)

# An example is skipped if a header in NEEDS_NAME is missing, unless `deps` is about to install it.
lacked_by = $(if $(filter deps%,$(FIRST)),,$(strip $(foreach header,$(NEEDS_$(notdir $(1))),\
	$(shell $(CC) $(CPPFLAGS) -M -include $(header) -xc /dev/null >/dev/null 2>&1 || echo $(header)))))

all: programs $(DL_LIB)
programs: $(LIBRARY) \
	$$(foreach example,$(EXAMPLES),$$(if $$(call lacked_by,$$(example)),skip/)$$(example))

$(EXAMPLES:%=skip/%): skip/%:
	@echo '  SKIP $*, which needs $(call lacked_by,$*): try "make deps"'

# Tests

TEST_SOURCES := $(wildcard tests/*/*_test.c tests/*/*/*_test.c)
NEEDING_TLS := $(filter-out %/tls_options_test.c,$(filter tests/net/tls/%,$(TEST_SOURCES)))
TESTS := $(sort $(basename $(notdir $(filter-out $(call with,TLS,,$(NEEDING_TLS)),$(TEST_SOURCES)))))
source_of = $(filter %/$(1).c,$(TEST_SOURCES))
CHOSEN_TESTS := $(if $(T),$(addsuffix _test,$(T:_test=)),$(TESTS))
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c tests/support/*/*.c))

ifneq ($(filter-out $(TESTS),$(CHOSEN_TESTS)),)
$(error T is "$(T)": use any of $(TESTS:_test=))
endif

$(SUPPORT_OBJECTS): $(OBJ)/%.o: %.c $(BUILD)/flags
	$(call say,CC)
	$(Q)$(CC) $(BASE_CFLAGS) $(call pkg,--cflags cmocka) -MMD -MP -c -o $@ $<

$(OBJ)/support.a: $(SUPPORT_OBJECTS) $(BUILD)/sources
	$(ARCHIVE)

$(BUILD)/tests/%_test: CFLAGS += $(call pkg,--cflags cmocka)
TESTED = $(OBJ)/whole.o
$(TESTS:%=$(BUILD)/tests/%): $(BUILD)/tests/%: $$(call objects,$$(call source_of,$$*)) $$(TESTED) \
		$(OBJ)/support.a
	$(LINK) $(call pkg,--libs cmocka) $(LULL_LIBS)

SUITE_ENVIRONMENT = BUILD_DIR='$(abspath $(BUILD))' SOURCE_DIR='$(CURDIR)' CC='$(CC)'

# A failure leaves a mark and lets the other suites run. The lock keeps each one's output whole.
.PHONY: $(TESTS:%=run-%)
$(TESTS:%=run-%): run-%: $(BUILD)/tests/% programs
	@rm -f $<.failed; $(SUITE_ENVIRONMENT) \
		bash tests/run_suite.sh $< $(TEST_TIMEOUT) >$<.log 2>&1 || touch $<.failed; \
	flock $(BUILD)/flags cat $<.log

run-install_test: $(DL_LIB)

test: $(CHOSEN_TESTS:%=run-%)
	@failed=; for name in $(CHOSEN_TESTS); do \
		[ ! -e $(BUILD)/tests/$$name.failed ] || failed="$$failed $$name"; done; \
	if [ -n "$$failed" ]; then echo "Failed:$$failed" >&2; exit 1; fi; \
	echo "Test suites passed: $(words $(CHOSEN_TESTS))"

# Installing

PUBLIC_HEADERS := include/lull.h $(wildcard include/lull/*.h)

# Writes the pkg-config file $(1).pc, from lull.pc.in as the sed script $(2) changes it.
install_pc = { printf '%s\n' 'prefix=$(PREFIX)' 'includedir=$(INCLUDEDIR)' 'libdir=$(LIBDIR)' '' | \
	sed '/=/s/ /\\ /g'; sed '$(2)' $(BUILD)/lull.pc.in; } | \
	install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/$(1).pc"

install: $(LIBRARY) $(DL_LIB)
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" include/lull.h
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/lull" include/lull/*.h
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(STATIC_LIB) $(SHARED_LIB) $(DL_LIB)
	$(call link_sonames,liblull,$(DESTDIR)$(LIBDIR))
	$(call link_sonames,liblull-dl,$(DESTDIR)$(LIBDIR))
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" shutdown/service/lull-stop
	$(call install_pc,lull,)
	$(call install_pc,lull-dl,s/^Name: lull/&-dl/; s/-llull/&-dl/; /^Libs.private/d)
	@$(refresh_loader)

uninstall:
	rm -f $(PUBLIC_HEADERS:include/%="$(DESTDIR)$(INCLUDEDIR)/%") "$(DESTDIR)$(BINDIR)/lull-stop" \
		$(patsubst %,"$(DESTDIR)$(LIBDIR)/%",\
			liblull.a $(foreach name,lull lull-dl,pkgconfig/$(name).pc \
				lib$(name).so lib$(name).so.$(MAJOR) lib$(name).so.$(VERSION)))
	[ ! -d "$(DESTDIR)$(INCLUDEDIR)/lull" ] || \
		rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(INCLUDEDIR)/lull"
	@$(refresh_loader)

# The loader finds a library in /usr/local/lib only through its cache.
LDCONFIG ?= /sbin/ldconfig
refresh_loader = [ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || $(LDCONFIG)

clean:
	rm -rf $(BUILD)

# Packages

define install_packages
@command -v dpkg-query >/dev/null || \
	{ echo 'This is not Debian or Ubuntu. Install the likes of: $(1)' >&2; exit 1; }; \
missing=; for name in $(sort $(1)); do \
	dpkg-query -W -f '$${db:Status-Status}\n' $$name 2>/dev/null | grep -qx installed || \
		missing="$$missing $$name"; done; \
[ -n "$$missing" ] || exit 0; \
echo "Installing$$missing"; \
[ "$$(id -u)" = 0 ] && sudo= || sudo=sudo; \
$$sudo apt-get update -qq; \
$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
	-o DPkg::Lock::Timeout=300 $$missing
endef

# They run in turn, since apt does not run twice at once. Linting reads the peers' headers.
deps:
	$(call install_packages,$(DEPS_BASE))
deps-perf: deps
	$(call install_packages,$(DEPS_PERF))
deps-lint: deps-perf
	$(call install_packages,$(DEPS_LINT))

-include $(wildcard .package/*.mk examples/*.mk perf/*.mk tests/*.mk .ci/*.mk)
-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d $(OBJ)/*/*/*/*.d)
