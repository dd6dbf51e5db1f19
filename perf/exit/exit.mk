# The exit drills' servers.

PERF_PROGRAMS += $(BUILD)/perf/exit-lull $(BUILD)/perf/exit-libuv

$(BUILD)/perf/exit-lull: $(OBJ)/perf/exit/lull.o $(OBJ)/perf/common/util.o $(STATIC_LIB)
	$(LINK) $(LULL_LIBS)

$(BUILD)/perf/exit-libuv: $(OBJ)/perf/exit/libuv.o $(OBJ)/perf/common/util.o
	$(LINK) $(call pkg,--libs libuv)
