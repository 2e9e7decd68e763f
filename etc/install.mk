# `make install`, `make uninstall` and `make deb`. See docs/installing.md.

PREFIX ?= /usr/local
# mount(8) and systemd look only in the system's own places; any other prefix keeps all to itself.
private_prefix = $(filter-out /usr /usr/local,$(PREFIX:/=))
BINDIR ?= $(PREFIX)/bin
HELPERDIR ?= $(private_prefix)/sbin
CONFIGDIR ?= $(private_prefix)/etc/cdcfs
UNITDIR ?= $(PREFIX)/lib/systemd/system
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/cdcfs

version = $(shell sed -n 's/.*CDCFS_VERSION "\(.*\)"/\1/p' fs/version.h)
helpers = mount.cdcfs mount.fuse.cdcfs
units = $(notdir $(wildcard etc/system/*.service))
man_pages = $(foreach page,$(wildcard docs/man/*),man$(subst .,,$(suffix $(page)))/$(notdir $(page)))
fill_in = sed -e 's|@BINDIR@|$(BINDIR)|g; s|@CONFIGDIR@|$(CONFIGDIR)|g; s|@DOCDIR@|$(DOCDIR)|g' \
	-e 's|@STATEDIR@|/var/lib/cdcfs|g; s|@VERSION@|$(version)|g'

.PHONY: install uninstall deb

# The program is linked anew, since only an installed one has a default config directory.
install: $(daemon_objects) $(library_objects)
	install -d $(addprefix "$(DESTDIR)",$(BINDIR) $(HELPERDIR) $(CONFIGDIR) $(UNITDIR) \
		$(sort $(dir $(addprefix $(MANDIR)/,$(man_pages)))) $(DOCDIR)/docs $(DOCDIR)/examples)
	@$(CC) $(compile_flags) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -DDEFAULT_CONFIG_DIRECTORY='"$(CONFIGDIR)"' \
		-o "$(DESTDIR)$(BINDIR)/cdcfs.new" fs/options.c $(filter-out %/fs/options.o,$^) $(libraries)
	chmod 755 "$(DESTDIR)$(BINDIR)/cdcfs.new"
	mv "$(DESTDIR)$(BINDIR)/cdcfs.new" "$(DESTDIR)$(BINDIR)/cdcfs"
	set -e; for helper in $(helpers); do ln -sf $(BINDIR)/cdcfs "$(DESTDIR)$(HELPERDIR)/$$helper"; done
	test -e "$(DESTDIR)$(CONFIGDIR)/cdcfs.conf" || install -m 644 etc/system/cdcfs.conf "$(DESTDIR)$(CONFIGDIR)"
	set -e; umask 022; for unit in $(units); do $(fill_in) etc/system/$$unit >"$(DESTDIR)$(UNITDIR)/$$unit"; done
	set -e; umask 022; for page in $(man_pages); do $(fill_in) docs/man/$${page#*/} >"$(DESTDIR)$(MANDIR)/$$page"; done
	install -m 644 README.md "$(DESTDIR)$(DOCDIR)"
	install -m 644 $(wildcard docs/*.md docs/*.svg) "$(DESTDIR)$(DOCDIR)/docs"
	umask 022; cp -R $(filter-out %/lint.sh %/eslint.config.cjs,$(wildcard etc/examples/*)) "$(DESTDIR)$(DOCDIR)/examples"
	$(if $(DESTDIR)$(private_prefix),,etc/system/account.sh)

# The account, the state directory and a config that was edited stay.
uninstall:
	rm -f $(addprefix "$(DESTDIR)",$(BINDIR)/cdcfs $(addprefix $(HELPERDIR)/,$(helpers)) \
		$(addprefix $(UNITDIR)/,$(units)) $(addprefix $(MANDIR)/,$(man_pages)) $(DOCDIR)/README.md)
	rm -rf $(addprefix "$(DESTDIR)"$(DOCDIR)/,docs examples)
	! cmp -s etc/system/cdcfs.conf "$(DESTDIR)$(CONFIGDIR)/cdcfs.conf" || rm "$(DESTDIR)$(CONFIGDIR)/cdcfs.conf"
	rmdir $(addprefix "$(DESTDIR)",$(CONFIGDIR) $(DOCDIR)) 2>/dev/null || true

deb:
	@etc/deps.sh package
	@etc/debian/build.sh $(version) $(abspath $(BUILD))
