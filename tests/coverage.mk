# make coverage   runs the tests on both drivers, and fails if they reach too little of the library

COVERAGE_BUILD := $(BUILD)/coverage
DEPS_COVERAGE := gcovr
LEAST_LINES := 90
LEAST_BRANCHES := 80

# Only the library is instrumented. The examples and other child processes add to the same counts.
ifdef COUNTING
LIB_CFLAGS += -O0 --coverage -fprofile-update=atomic
BASE_LDFLAGS += --coverage
endif

# Each run builds afresh, since gcovr cannot read what an older source has left.
.PHONY: coverage deps-coverage
deps-coverage: deps
	$(call install_packages,$(DEPS_COVERAGE))

coverage: | $(FIRST) $(filter deps-coverage,$(MAKECMDGOALS))
	@command -v gcovr >/dev/null || { echo 'This needs gcovr: try "make deps-coverage"' >&2; exit 1; }
	@rm -rf $(COVERAGE_BUILD) && mkdir -p $(COVERAGE_BUILD)/report
	@set -e; for backend in io_uring epoll; do LULL_BACKEND=$$backend \
		$(MAKE) --no-print-directory BUILD=$(COVERAGE_BUILD) CC=gcc COUNTING=1 test; done
	@gcovr --root . --txt --html-details $(COVERAGE_BUILD)/report/index.html --print-summary \
		--filter '(sched|runtime|net|shutdown)/' \
		--fail-under-line $(LEAST_LINES) --fail-under-branch $(LEAST_BRANCHES) $(COVERAGE_BUILD)/obj
