# Installs and removes the headers, the libraries, their pkg-config files and lull-stop.
# .package/package.mk adds the CMake package and the man pages.

.PHONY: install uninstall

PUBLIC_HEADERS := include/lull.h $(wildcard include/lull/*.h)

# Writes the pkg-config file $(1).pc, from lull.pc.in as the sed script $(2) changes it.
install_pc = { printf '%s\n' 'prefix=$(PREFIX)' 'includedir=$(INCLUDEDIR)' 'libdir=$(LIBDIR)' '' | \
	sed '/=/s/ /\\ /g'; sed '$(2)' $(BUILD)/lull.pc.in; } | \
	install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/$(1).pc"

install: $(LIBRARY) $(DL_LIB)
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" include/lull.h
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/lull" include/lull/*.h
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(STATIC_LIB) $(SHARED_LIB) $(DL_LIB)
	$(call link_sonames,liblull,$(DESTDIR)$(LIBDIR))
	$(call link_sonames,liblull-dl,$(DESTDIR)$(LIBDIR))
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" shutdown/service/lull-stop
	$(call install_pc,lull,)
	$(call install_pc,lull-dl,s/^Name: lull/&-dl/; s/-llull/&-dl/; /^Libs.private/d)
	@$(refresh_loader)

uninstall:
	rm -f $(PUBLIC_HEADERS:include/%="$(DESTDIR)$(INCLUDEDIR)/%") "$(DESTDIR)$(BINDIR)/lull-stop" \
		$(patsubst %,"$(DESTDIR)$(LIBDIR)/%",\
			liblull.a $(foreach name,lull lull-dl,pkgconfig/$(name).pc \
				lib$(name).so lib$(name).so.$(MAJOR) lib$(name).so.$(VERSION)))
	[ ! -d "$(DESTDIR)$(INCLUDEDIR)/lull" ] || \
		rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(INCLUDEDIR)/lull"
	@$(refresh_loader)

# The loader finds a library in /usr/local/lib only through its cache.
LDCONFIG ?= /sbin/ldconfig
refresh_loader = [ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || $(LDCONFIG)
