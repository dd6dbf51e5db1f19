# `make musl` compiles the library and the examples against musl. Debian has no other library for
# musl, so what it links and runs is echo without TLS and DNS, on liburing's archive.

MUSL := $(BUILD)/musl
MUSL_CC = musl-gcc $(LANGUAGE) $(WARNINGS) -Werror -isystem $(MUSL)/include -isystem $(MUSL)/arch
MUSL_HEADERS := linux asm-generic liburing* jemalloc openssl ares* xxh* ut[hl]*.h
MUSL_LINKED := $(filter-out %_jemalloc.c net/tls/openssl% net/dns/ares%,$(ALL_LIB_SOURCES))
# h2 needs <sys/queue.h>, which systems with musl package apart.
MUSL_EXAMPLES := $(filter-out examples/h2%,$(wildcard examples/*.c examples/*/*.c))
MUSL_OBJECTS := $(patsubst %.c,$(MUSL)/%.o,$(ALL_LIB_SOURCES) $(MUSL_EXAMPLES))

.PHONY: musl deps-musl

deps-musl: deps
	$(call install_packages,musl-tools libssl-dev libc-ares-dev)

# The headers of the kernel and of the libraries, without glibc's.
$(MUSL)/include: | $(FIRST)
	$(Q)mkdir -p $@ $(MUSL)/arch
	$(Q)arch=/usr/include/$$(gcc -print-multiarch); \
	ln -sf $(MUSL_HEADERS:%=/usr/include/%) $@; \
	ln -sf $$arch/asm $$arch/openssl $(MUSL)/arch

$(MUSL_OBJECTS): $(MUSL)/%.o: %.c | $(MUSL)/include
	$(call say,CC)
	$(Q)$(MUSL_CC) $(if $(filter examples/%,$<),,$(LIBC_SUPPLEMENT)) -MMD -MP -c -o $@ $<

$(MUSL)/echo: $(MUSL)/examples/echo.o $(MUSL_OBJECTS)
	$(call say,LINK)
	$(Q)$(MUSL_CC) -o $@ $< $(MUSL_LINKED:%.c=$(MUSL)/%.o) $$(gcc -print-file-name=liburing.a)

musl: $(MUSL)/echo
	@for backend in io_uring epoll; do LULL_BACKEND=$$backend bash .ci/check_echo.sh $< || exit; done

-include $(wildcard $(MUSL_OBJECTS:.o=.d))
