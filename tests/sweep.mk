# The sweep links the simulation's objects, with each call NAME renamed for which tests/sweep/calls.c
# defines fallible_NAME. Unlike the linker's --wrap, that leaves the test's own calls alone.

SWEEP_LIBRARY := $(patsubst %.c,$(OBJ)/sim/%.o,$(filter-out runtime/alloc_%,$(LIB_SOURCES)))

$(OBJ)/fallible.o: $(SWEEP_LIBRARY) $(OBJ)/tests/sweep/calls.o $(BUILD)/sources
	$(call say,LINK)
	$(Q)nm $(OBJ)/tests/sweep/calls.o | sed -n 's/.* T \(fallible_\(.*\)\)/\2 \1/p' >$@.names
	$(Q)$(CC) -r -nostdlib -o $@ $(SWEEP_LIBRARY)
	$(Q)$(OBJCOPY) --redefine-syms=$@.names $@

$(BUILD)/tests/sweep_test: TESTED = $(OBJ)/fallible.o $(call objects,$(wildcard tests/sweep/*.c))

# `make test` fails each place once. This fails it on every visit, and OpenSSL's allocations too.
.PHONY: sweep
sweep: $(BUILD)/tests/sweep_test
	SWEEP=full LULL_BACKEND=io_uring $<
	SWEEP=full LULL_BACKEND=epoll $<
