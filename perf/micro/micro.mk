# Posts and timers. lull is linked as a shared library, as its peers are.

MICRO := $(BUILD)/perf/micro
MICRO_PROGRAMS := $(MICRO)-lull $(MICRO)-libuv $(MICRO)-libevent
PERF_PROGRAMS += $(MICRO_PROGRAMS)

$(MICRO)-lull: $(SHARED_LIB)
$(MICRO)-lull: private LDLIBS += $(SHARED_LIB) -Wl,-rpath,'$$ORIGIN/..'
$(MICRO)-libuv $(MICRO)-libevent: $(OBJ)/perf/micro/mailbox.o
$(MICRO)-libuv: LDLIBS += $(call pkg,--libs libuv)
$(MICRO)-libevent: LDLIBS += $(call pkg,--libs libevent_core)

# So that the step from the harness to the peer, and on to the mailbox, costs no call.
$(OBJ)/perf/micro/%.o: CFLAGS += $(LTO)
$(MICRO_PROGRAMS): private LDFLAGS += $(LTO)

$(MICRO_PROGRAMS): $(MICRO)-%: $(patsubst %,$(OBJ)/perf/micro/%.o,harness posts timers) \
		$(OBJ)/perf/micro/%.o $(OBJ)/perf/common/util.o
	$(LINK)
