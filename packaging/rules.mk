# The build folder has the shape of an installed tree, and nothing in it holds the prefix.
PREFIX ?= /usr/local
DESTINATION = $(DESTDIR)$(PREFIX)
DEB = $(BUILD)/fatweld_$(VERSION)_$(shell dpkg --print-architecture).deb
TARBALL = $(BUILD)/fatweld-$(VERSION).tar.gz

MANUAL_PAGES := $(patsubst %,$(BUILD)/share/man/man1/%.1,fatweld ld.fatweld \
                    $(addprefix fatweld-,compile device retrofit package check inspect extract diff))
PACKAGE_FILES := $(addprefix $(BUILD)/lib/,pkgconfig/fatweld.pc cmake/fatweld/fatweld-config-version.cmake)

.PHONY: install dist deb wheel

$(MANUAL_PAGES): $(BUILD)/share/man/man1/%.1: packaging/make-manual $(BUILD)/bin/fatweld
	@mkdir -p $(@D)
	$^ $* >$@

$(BUILD)/lib/pkgconfig/fatweld.pc: packaging/fatweld.pc.in
$(BUILD)/lib/cmake/fatweld/fatweld-config-version.cmake: packaging/fatweld-config-version.cmake.in
$(PACKAGE_FILES): GNUmakefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $(filter %.in,$^) >$@

install: all $(MANUAL_PAGES) $(PACKAGE_FILES)
	mkdir -p "$(DESTINATION)"
	tar -c -C $(BUILD) --mode=go+rX,go-w bin lib libexec share | \
	    tar -x -p --no-same-owner --no-overwrite-dir --keep-directory-symlink -C "$(DESTINATION)"
	install -D -m 644 -t "$(DESTINATION)/include/fatweld" include/fatweld/*.h
	install -D -m 644 -t "$(DESTINATION)/lib/cmake/fatweld" packaging/fatweld-config.cmake
	install -D -m 644 packaging/completion.bash "$(DESTINATION)/share/bash-completion/completions/fatweld"
	install -D -m 644 -t "$(DESTINATION)/share/doc/fatweld" README.md CHANGELOG.md
	packaging/copy-licences "$(DESTINATION)/share/doc/fatweld/licences" "$$($(CC) -print-file-name=libiberty.a)"
	install -D -m 644 -t "$(DESTINATION)/share/doc/fatweld/docs" docs/*.md
	install -D -m 644 -t "$(DESTINATION)/share/doc/fatweld/examples" examples/*.c
	install -D -m 644 -t "$(DESTINATION)/share/doc/fatweld/examples/heat" examples/heat/*
	install -D -m 644 -t "$(DESTINATION)/share/doc/fatweld/examples/gas" examples/gas/*

# The source, as it is in this checkout.
dist:
	@mkdir -p $(BUILD)
	git ls-files -z >$(TARBALL).list
	tar -cz -f $(TARBALL) --null -T $(TARBALL).list --transform 's,^,fatweld-$(VERSION)/,S' \
	    --owner=0 --group=0 --mtime=@$$(git log -1 --format=%ct)
	$(RM) $(TARBALL).list

deb:
	$(RM) -r $(BUILD)/deb
	+$(BUILD_QUIETLY) install DESTDIR=$(BUILD)/deb PREFIX=/usr
	packaging/make-deb $(BUILD)/deb $(VERSION) $(DEB)

# The command and the runtimes, without the worker, which would bring all of LLVM with it.
wheel: $(CLI_OBJECTS) $(LIBRARY) runtime
	packaging/make-wheel $(BUILD) $(VERSION) $(CLI_OBJECTS) $(LIBRARY)
