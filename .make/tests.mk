# Builds and runs the suites. tests/*.mk have what single ones need, and the longer runs.

TEST_SOURCES := $(wildcard tests/*/*_test.c tests/*/*/*_test.c)
NEEDING_TLS := $(filter-out %/tls_options_test.c,$(filter tests/net/tls/%,$(TEST_SOURCES)))
TESTS := $(sort $(basename $(notdir \
	$(filter-out $(call with,TLS,,$(NEEDING_TLS)),$(TEST_SOURCES)))))
source_of = $(filter %/$(1).c,$(TEST_SOURCES))
CHOSEN_TESTS := $(if $(T),$(addsuffix _test,$(T:_test=)),$(TESTS))
SUPPORT_OBJECTS := $(call objects,$(wildcard tests/support/*.c tests/support/*/*.c))

# The TLS suites run `openssl s_client`.
DEPS_BASE += $(call with,TLS,openssl)

ifneq ($(filter-out $(TESTS),$(CHOSEN_TESTS)),)
$(error T is "$(T)": use any of $(TESTS:_test=))
endif

$(SUPPORT_OBJECTS): $(OBJ)/%.o: %.c $(BUILD)/flags
	$(call compile,$(BASE_CFLAGS) $(call pkg,--cflags cmocka))

$(OBJ)/support.a: $(SUPPORT_OBJECTS) $(BUILD)/sources
	$(ARCHIVE)

# The library's code as a suite links it. The simulation and the sweep set their own.
TESTED = $(OBJ)/whole.o

$(BUILD)/tests/%_test: CFLAGS += $(call pkg,--cflags cmocka)
$(TESTS:%=$(BUILD)/tests/%): $(BUILD)/tests/%: $$(call objects,$$(call source_of,$$*)) $$(TESTED) \
		$(OBJ)/support.a
	$(LINK) $(call pkg,--libs cmocka) $(LULL_LIBS)

SUITE_ENVIRONMENT = BUILD_DIR='$(abspath $(BUILD))' SOURCE_DIR='$(CURDIR)' CC='$(CC)'

# A suite that fails leaves NAME_test.failed for `test` to find, so the others still run. flock
# keeps the logs of parallel suites from mixing.
.PHONY: test $(TESTS:%=run-%)
$(TESTS:%=run-%): run-%: $(BUILD)/tests/% programs
	@rm -f $<.failed; $(SUITE_ENVIRONMENT) \
		bash tests/run_suite.sh $< $(TEST_TIMEOUT) >$<.log 2>&1 || touch $<.failed; \
	flock $(BUILD)/flags cat $<.log

run-install_test: $(DL_LIB)

test: $(CHOSEN_TESTS:%=run-%)
	@failed=; for name in $(CHOSEN_TESTS); do \
		[ ! -e $(BUILD)/tests/$$name.failed ] || failed="$$failed $$name"; done; \
	if [ -n "$$failed" ]; then echo "Failed:$$failed" >&2; exit 1; fi; \
	echo "Test suites passed: $(words $(CHOSEN_TESTS))"
