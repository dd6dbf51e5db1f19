# The example programs. examples/examples.mk has what single ones need.

EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

$(EXAMPLES): $(BUILD)/%: $$(call objects,$$*.c $$(wildcard $$*/*.c)) $(STATIC_LIB)
	$(LINK) $(LULL_LIBS)

# An example is skipped if a header in NEEDS_NAME is missing, unless `deps` is about to install it.
lacked_by = $(if $(filter deps%,$(FIRST)),,$(strip $(foreach header,$(NEEDS_$(notdir $(1))),\
	$(shell $(CC) $(CPPFLAGS) -M -include $(header) -xc /dev/null >/dev/null 2>&1 || echo $(header)))))

.PHONY: programs
programs: $(LIBRARY) \
	$$(foreach example,$(EXAMPLES),$$(if $$(call lacked_by,$$(example)),skip/)$$(example))

$(EXAMPLES:%=skip/%): skip/%:
	@echo '  SKIP $*, which needs $(call lacked_by,$*): try "make deps"'
