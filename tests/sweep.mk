# The sweep links the simulation's objects, with each call NAME renamed for which tests/sweep/calls.c
# defines fallible_NAME. Unlike the linker's --wrap, that leaves the test's own calls alone.

SWEEP_LIBRARY := $(patsubst %.c,$(OBJ)/sim/%.o,$(filter-out runtime/memory/alloc_%,$(LIB_SOURCES)))

$(OBJ)/fallible.o: $(SWEEP_LIBRARY) $(OBJ)/tests/sweep/calls.o $(BUILD)/sources
	$(call say,LINK)
	$(Q)nm $(OBJ)/tests/sweep/calls.o | sed -n 's/.* T \(fallible_\(.*\)\)/\2 \1/p' >$@.names
	$(Q)$(CC) $(LINKER_FLAGS) -r -nostdlib -o $@ $(SWEEP_LIBRARY)
	$(Q)$(OBJCOPY) --redefine-syms=$@.names $@

SWEEPS := $(BUILD)/tests/sweep_test $(BUILD)/tests/sweep_net_test
$(SWEEPS): TESTED = $(OBJ)/fallible.o \
	$(call objects,$(filter-out %_test.c,$(wildcard tests/sweep/*.c)))

# `make test` fails each place once. This fails it on every visit, and OpenSSL's allocations too.
.PHONY: sweep
sweep: $(SWEEPS)
	for backend in io_uring epoll; do for suite in $^; do \
		SWEEP=full LULL_BACKEND=$$backend $$suite || exit; done; done
