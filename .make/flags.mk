# Checks the build options, and turns them into flags for the compiler and the linker.

$(foreach name,WITH_TLS WITH_DNS,$(if $(filter 0 1,$($(name))),,\
	$(error $(name) is "$($(name))": use 0 or 1)))

# $(call with,TLS,A,B) is A in a build with TLS, and B in one without.
with = $(if $(filter 1,$(WITH_$(1))),$(2),$(3))

pkg = $(shell $(PKG_CONFIG) $(1))
for_gcc = $(if $(findstring clang,$(shell $(CC) --version)),,$(1))

SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_thread := -fsanitize=thread
SANITIZE_FLAGS := $(SANITIZE_$(SANITIZE))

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

# The user's flags go into BASE_*. CFLAGS, LDFLAGS and LDLIBS are then cleared, so that a target
# can add to them even if they were set on the command line.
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

# A partial link (-r) takes only those of LDFLAGS that choose the linker.
LINKER_FLAGS := $(filter -fuse-ld=% --ld-path=% -B%,$(BASE_LDFLAGS))

# Without this, gcc's partial link would hold bytecode that only the same gcc can read.
MACHINE_CODE = $(call for_gcc,-flinker-output=nolto-rel -flto-partition=one)
