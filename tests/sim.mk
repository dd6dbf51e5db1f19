# The simulation links the library's own sources with an allocator, a TLS layer and a resolver of
# its own, and has the linker divert the calls that start, wake and block threads or read files.
# That needs objects that are not optimised across files.

SIM_REPLACED := runtime/memory/alloc_% net/tls/openssl% net/tls/absent.c \
	$(filter-out net/dns/answer.c,$(wildcard net/dns/*.c))
SIM_LIBRARY := $(patsubst %.c,$(OBJ)/sim/%.o,$(filter-out $(SIM_REPLACED),$(LIB_SOURCES)))
SIM_DIVERTED := group_new group_start group_join pthread_create pthread_join pool_submit \
	eventfd_write inbox_may_sleep inbox_end_pass pthread_cond_clockwait pthread_cond_broadcast \
	file_duplicate preadv2 slot_take read_piece

$(LIB_SOURCES:%.c=$(OBJ)/sim/%.o): $(OBJ)/sim/%.o: %.c $(BUILD)/flags
	$(call compile,$(filter-out -flto,$(LIB_CFLAGS)))

SIM_KERNEL := $(call objects,$(addprefix tests/sim/,system/driver.c system/kernel.c system/tcp.c \
	world.c))
SIM_CONTRACT := $(call objects,tests/sim/contract/contract.c tests/sim/contract/operations.c)

$(BUILD)/tests/sim_test: TESTED = $(SIM_LIBRARY) \
	$(filter-out $(SIM_CONTRACT),$(call objects,$(wildcard tests/sim/*.c tests/sim/*/*.c)))
$(BUILD)/tests/sim_test: LDFLAGS += $(SIM_DIVERTED:%=-Wl,--wrap=%)
$(patsubst %,$(BUILD)/tests/%_test,driver driver_socket kernel): \
	TESTED = $(OBJ)/whole.o $(SIM_KERNEL) $(SIM_CONTRACT)

# make simulate   runs SEEDS seeds, in four parts that -j runs side by side

SEEDS ?= 1000000
SIM_PARTS := $(addprefix simulate-,0 1 2 3)

.PHONY: simulate $(SIM_PARTS)
simulate: $(SIM_PARTS)
$(SIM_PARTS): simulate-%: $(BUILD)/tests/sim_test
	@count=$$((($(SEEDS) + 3) / 4)); SIM_FIRST=$$((1 + $* * count)) SIM_COUNT=$$count $<
