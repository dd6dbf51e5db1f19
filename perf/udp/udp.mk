# The UDP servers and their load generator.

UDP_PROGRAMS := $(addprefix $(PERF)/udp-,lull libuv load)
PERF_PROGRAMS += $(UDP_PROGRAMS)

$(UDP_PROGRAMS): $(PERF)/udp-%: $(call objects,perf/udp/%.c perf/common/util.c)
	$(LINK)

$(PERF)/udp-lull $(PERF)/udp-libuv: $(call objects,perf/udp/options.c)
$(PERF)/udp-load: $(call objects,perf/load/pattern.c)
$(PERF)/udp-lull: $(STATIC_LIB)
$(PERF)/udp-lull: LDLIBS += $(LULL_LIBS)
$(PERF)/udp-libuv: CFLAGS += $(call pkg,--cflags libuv)
$(PERF)/udp-libuv: LDLIBS += $(call pkg,--libs libuv)
