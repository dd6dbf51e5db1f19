# make limits   each limit's refusal, the cost at ten times the usual size, and the peak memory

LIMITS := $(addprefix $(BUILD)/tests/limits/,refusals growth)
PEAKS := $(BUILD)/tests/limits/memory

$(LIMITS) $(PEAKS): CFLAGS += $(call pkg,--cflags cmocka)
$(LIMITS) $(PEAKS): $(BUILD)/%: $(OBJ)/%.o $(OBJ)/tests/limits/limits.o $(OBJ)/whole.o \
		$(OBJ)/support.a
	$(LINK) $(call pkg,--libs cmocka) $(LULL_LIBS)

# The caps are 1 GiB of writable memory and 3 minutes of CPU. A sanitizer's shadow would not fit.
# They are two processes, since the address space that jemalloc has once used goes on counting.
.PHONY: limits
limits: $(LIMITS) $(PEAKS) all
	@$(if $(SANITIZE),,ulimit -d 1048576 &&) ulimit -t 180 && for program in $(LIMITS); do \
		$(SUITE_ENVIRONMENT) $$program || exit; done
	@$(if $(SANITIZE),exit;) for backend in io_uring epoll; do for workers in 1 4; do \
		echo "-- on $$backend, with LULL_WORKERS=$$workers"; \
		LULL_BACKEND=$$backend LULL_WORKERS=$$workers $(SUITE_ENVIRONMENT) $(PEAKS) || exit; done; done
