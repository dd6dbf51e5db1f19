# make dist   the last commit as a tarball
# `make install` also installs a CMake package, and man pages under MANDIR.

MANDIR ?= $(PREFIX)/share/man
TARBALL := $(BUILD)/lull-$(VERSION).tar.gz
CMAKE_PACKAGE = $(LIBDIR)/cmake/lull
CMAKE_FILES := lullConfig.cmake lullConfigVersion.cmake

# The tests build a project against the package, and typeset the pages.
DEPS_BASE += cmake groff-base

.PHONY: dist install-cmake install-man uninstall-cmake uninstall-man
install: install-cmake install-man
uninstall: uninstall-cmake uninstall-man

dist: $(TARBALL)
	@git diff --quiet HEAD || echo 'Changes that are not committed are left out.' >&2
	@sha256sum $<

# Times come from the commit, and the options overrule the settings that would change a byte.
$(TARBALL): FORCE | $(FIRST)
	@[ -e .git ] || { echo 'make dist needs a git checkout' >&2; exit 1; }
	$(call say,TAR)
	$(Q)git -c tar.umask=022 -c core.autocrlf=false -c tar.tar.gz.command='gzip -cn9' \
		archive --prefix=lull-$(VERSION)/ -o $@ HEAD

# The flags are those of lull.pc, so the two cannot disagree.
install-cmake: $(BUILD)/lull.pc.in
	flags() { sed -n "s/^$$1: *//p" $< | sed 's/-L[$$]{libdir} -llull *//; s/ /;/g'; }; \
	include=$$(realpath -ms --relative-to="$(LIBDIR)" "$(INCLUDEDIR)"); \
	for file in $(CMAKE_FILES); do \
		sed -e 's|@VERSION@|$(VERSION)|; s|@MAJOR@|$(MAJOR)|; s|@LIBDIR@|$(LIBDIR)|' \
			-e "s|@INCLUDE_FROM_LIB@|$$include|; s|@LIBS@|$$(flags Libs)|" \
			-e "s|@LIBS_PRIVATE@|$$(flags Libs.private)|" .package/$$file.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(CMAKE_PACKAGE)/$$file" || exit 1; done

uninstall-cmake:
	rm -f $(CMAKE_FILES:%="$(DESTDIR)$(CMAKE_PACKAGE)/%")
	[ ! -d "$(DESTDIR)$(CMAKE_PACKAGE)" ] || \
		rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(CMAKE_PACKAGE)"

man_pages = python3 .package/man.py $(1) $(VERSION) "$(DESTDIR)$(MANDIR)/man3"

install-man: | $(FIRST)
	$(if $(MANDIR),umask 022 && $(call man_pages,install))

uninstall-man:
	$(if $(MANDIR),$(call man_pages,uninstall))
