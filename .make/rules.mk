# The recipes that the other makefiles share, and the rule that compiles any C file.

# Prints one short line in place of the command, unless V=1, and makes the target's directory.
say = @$(if $(V),,echo '  $(1) $@';) mkdir -p $(@D)
Q := $(if $(V),,@)

# Compiles $< with the flags $(1).
define compile
$(call say,CC)
$(Q)$(CC) $(1) -MMD -MP -c -o $@ $<
endef

define LINK
$(call say,LINK)
$(Q)$(CC) $(BASE_LDFLAGS) $(LDFLAGS) -Wl,--gc-sections -o $@ $(filter %.o,$^) $(filter %.a,$^) \
	$(LDLIBS) $(BASE_LDLIBS)
endef

# Joins a target's objects into one, optimised across files with the flags $(1).
define link_partly
$(call say,LINK)
$(Q)$(CC) $(if $(LTO),$(filter-out -pthread,$(1)) $(MACHINE_CODE)) $(LINKER_FLAGS) -r -nostdlib \
	-o $@ $(filter %.o,$^)
endef

define ARCHIVE
$(call say,AR)
$(Q)rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)
endef

# Takes the file $(2) out of the Debian package $(1), which would start a daemon if installed.
define unpack
$(call say,UNPACK)
$(Q)rm -rf $@.package && mkdir $@.package && cd $@.package && \
	apt-get download -qq -o APT::Sandbox::User="$$(id -un)" $(1) && dpkg -x $(1)_*.deb .
$(Q)cp $@.package/$(2) $@ && rm -rf $@.package
endef

# Writes the text $(1) to the target only if it differs, so that what depends on the target is
# rebuilt only then.
record = @mkdir -p $(@D); text='$(subst ','\'',$(1))'; \
	[ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@

OBJ := $(BUILD)/obj
objects = $(patsubst %.c,$(OBJ)/%.o,$(1))

# Every object depends on this file, so a change of compiler or flags rebuilds them all.
$(BUILD)/flags: FORCE | $(FIRST)
	@$(PKG_CONFIG) --exists 'liburing >= 2.3' $(LIB_PACKAGES) || \
		{ echo 'lull needs $(LIB_PACKAGES:liburing=liburing 2.3+): try "make deps"' >&2; exit 1; }
	$(call record,$(CC) $(LIB_CFLAGS) $(BASE_LDFLAGS) $(BASE_LDLIBS) $(LULL_LIBS))

$(OBJ)/%.o: %.c $(BUILD)/flags
	$(call compile,$(BASE_CFLAGS) $(CFLAGS))

# The headers that each object was compiled from, as -MMD listed them.
-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)
