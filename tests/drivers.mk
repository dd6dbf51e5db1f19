# make test-without-uring   the tests, under a seccomp filter that refuses io_uring

WITHOUT_URING := $(BUILD)/tests/without_uring

$(WITHOUT_URING): $(call objects,tests/runtime/driver/without_uring.c tests/support/process/filter.c)
	$(LINK)

run-backend_test: $(WITHOUT_URING)

.PHONY: test-without-uring
test-without-uring: $(WITHOUT_URING) | $(filter all test,$(MAKECMDGOALS))
	@$(WITHOUT_URING) $(MAKE) --no-print-directory test
