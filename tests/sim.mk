# The simulation links the library's own sources with another allocator, and has the linker divert
# the calls that start and wake threads. That needs objects that are not optimised across files.

SIM_LIBRARY := $(patsubst %.c,$(OBJ)/sim/%.o,$(filter-out runtime/alloc_%,$(LIB_SOURCES)))
SIM_DIVERTED := group_new group_start group_join pthread_create pthread_join pool_submit \
	eventfd_write

$(SIM_LIBRARY): $(OBJ)/sim/%.o: %.c $(BUILD)/flags
	$(call say,CC)
	$(Q)$(CC) $(filter-out -flto,$(LIB_CFLAGS)) -MMD -MP -c -o $@ $<

$(BUILD)/tests/sim_test: TESTED = $(SIM_LIBRARY) $(call objects,$(wildcard tests/sim/*.c))
$(BUILD)/tests/sim_test: LDFLAGS += $(SIM_DIVERTED:%=-Wl,--wrap=%)
