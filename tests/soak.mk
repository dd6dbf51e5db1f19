# make soak     SOAK_SECONDS (1200) under mixed clients, then SOAK_SIGTERMS (1000) exits under load

SOAK := $(BUILD)/tests/soak/soak

$(SOAK): CFLAGS += $(call pkg,--cflags cmocka)
$(SOAK): $(call objects,$(wildcard tests/soak/*.c)) $(OBJ)/whole.o $(OBJ)/support.a
	$(LINK) $(call pkg,--libs cmocka) $(LULL_LIBS)

.PHONY: soak
soak: $(call with,TLS,$(SOAK))
	@$(call with,TLS,$<,echo 'The soak has TLS clients, so it needs WITH_TLS=1' >&2; exit 1)
