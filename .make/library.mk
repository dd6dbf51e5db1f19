# liblull.a, liblull.so, liblull-dl.so and the text of lull.pc.

# The allocator, TLS and DNS each have two implementations, and a build takes one.
LEFT_OUT := $(filter-out runtime/memory/alloc_$(ALLOCATOR).c,$(wildcard runtime/memory/alloc_*.c)) \
	$(call with,TLS,net/tls/absent.c,net/tls/openssl%.c) \
	$(call with,DNS,net/dns/absent.c,net/dns/ares%.c)
LIB_DIRECTORIES := sched runtime net shutdown
ALL_LIB_SOURCES := $(wildcard $(foreach top,$(LIB_DIRECTORIES),$(top)/*.c $(top)/*/*.c))
LIB_SOURCES := $(filter-out $(LEFT_OUT),$(ALL_LIB_SOURCES))
LIB_OBJECTS := $(call objects,$(sort $(LIB_SOURCES)))
STATIC_LIB := $(BUILD)/liblull.a
SHARED_LIB := $(BUILD)/liblull.so.$(VERSION)

$(LIB_OBJECTS): $(OBJ)/%.o: %.c $(BUILD)/flags
	$(call compile,$(LIB_CFLAGS))

# The list of objects, so that removing a source file causes a new link.
$(BUILD)/sources: FORCE | $(FIRST)
	$(call record,$(LIB_OBJECTS) $(SUPPORT_OBJECTS))

# The whole library, optimised across files. Both libraries and the tests run this same code.
$(OBJ)/whole.o: $(LIB_OBJECTS) $(BUILD)/sources
	$(call link_partly,$(LIB_CFLAGS))

# Internal names have no prefix, and would clash with those of a program that links statically.
$(OBJ)/lull.o: $(OBJ)/whole.o
	$(Q)$(OBJCOPY) --localize-hidden $< $@

$(STATIC_LIB): $(OBJ)/lull.o
	$(ARCHIVE)

# Makes the symbolic links $(1).so and $(1).so.MAJOR in the directory $(2).
link_sonames = ln -sf $(1).so.$(VERSION) "$(2)/$(1).so.$(MAJOR)" && \
	ln -sf $(1).so.$(MAJOR) "$(2)/$(1).so"

# clang leaves a sanitizer's symbols for the program to define. After a dlclose(), exit() and OpenSSL
# may still call into the library, so it stays loaded.
SHARED_LDFLAGS = -shared -Wl,-soname,$(@F:.$(VERSION)=.$(MAJOR)) -Wl,-Bsymbolic-functions \
	-Wl,--version-script=runtime/lull.map -z nodelete $(if $(SANITIZE),,-z defs)

$(SHARED_LIB): $(OBJ)/lull.o runtime/lull.map
	$(LINK) $(SHARED_LDFLAGS) $(LULL_LIBS)
	$(Q)$(call link_sonames,liblull,$(@D))

# The same library for dlopen, which cannot load jemalloc: on the system allocator, and with
# thread-local variables that need no room in the static TLS block.
DL_LIB := $(BUILD)/liblull-dl.so.$(VERSION)
DL_OBJECTS := $(patsubst %.c,$(OBJ)/dl/%.o,$(sort $(LIB_SOURCES:%_jemalloc.c=%_system.c)))

$(DL_OBJECTS): $(OBJ)/dl/%.o: %.c $(BUILD)/flags
	$(call compile,$(DL_CFLAGS))

$(OBJ)/dl/whole.o: $(DL_OBJECTS) $(BUILD)/sources
	$(call link_partly,$(DL_CFLAGS))

$(DL_LIB): $(OBJ)/$(if $(filter jemalloc,$(ALLOCATOR)),dl/)whole.o runtime/lull.map
	$(LINK) $(SHARED_LDFLAGS) $(call pkg,--libs $(filter-out jemalloc,$(LIB_PACKAGES)))
	$(Q)$(call link_sonames,liblull-dl,$(@D))

# All of lull.pc but the directories, which only `make install` knows.
$(BUILD)/lull.pc.in: $(BUILD)/flags include/lull/base.h
	$(Q)printf '%s\n' 'Name: lull' \
		'Description: Network runtime on io_uring that accounts for every byte it accepts' \
		'Version: $(VERSION)' 'Cflags: -I$${includedir}' \
		'Libs: $(strip -L$${libdir} -llull $(SANITIZE_FLAGS))' \
		'Libs.private: $(strip $(call pkg,--static --libs $(LIB_PACKAGES)) -pthread)' >$@

LIBRARY := $(STATIC_LIB) $(SHARED_LIB) $(BUILD)/lull.pc.in
