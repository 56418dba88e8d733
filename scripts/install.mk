# SPDX-License-Identifier: GPL-2.0-or-later
#
#   make install                 the tool, its scripts, manuals and completion, the ABI headers,
#                                a systemd unit and the module's source; honours PREFIX and DESTDIR
#   make install-dkms            has DKMS build and install the module, now and for each new kernel
#   make install-oprofile-links  opreport and its kin, as links to dcprof
#   make uninstall
#   make deb                     the packages dcprof and dcprof-dkms, in $(BUILD)/deb
#   make rpm                     the package dcprof, without the module, in $(BUILD)/rpm
#   make image                   a container image of the portable file, as $(BUILD)/dcprof-image.tar

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions

VERSION := $(shell sed -n 's/.* kVersion = "\(.*\)";/\1/p' userspace/base/version.h)
PACKAGING := scripts/packaging
SCRIPTDIR = $(PREFIX)/lib/dcprof
DKMSDIR = $(PREFIX)/src/dcprof-$(VERSION)
OPROFILE_LINKS := operf opreport opannotate oparchive ocount opgprof ophelp opcontrol
MODULE_SOURCES = $(shell find kmod include -name '*.[chS]' -o -name Kbuild)
FILL_IN = sed 's|@VERSION@|$(VERSION)|g; s|@BINDIR@|$(BINDIR)|g'

# The manuals come from --help, so a cross build names a dcprof that runs here.
HELP_TOOL ?= $(TOOL)

.PHONY: man install install-dkms install-oprofile-links uninstall deb rpm image

man: $(BUILD)/man/dcprof.1

$(BUILD)/man/dcprof.1: $(HELP_TOOL) $(wildcard $(PACKAGING)/man/*) scripts/dcprof-start scripts/dcprof-stop
	$(call say,MAN)
	$(Q)$(PACKAGING)/man/generate $(HELP_TOOL) $(@D)

install: tool man
	install -D $(TOOL) "$(DESTDIR)$(BINDIR)/dcprof"
	install -D -t "$(DESTDIR)$(SCRIPTDIR)" scripts/dcprof-start scripts/dcprof-stop
	install -Dm644 -t "$(DESTDIR)$(SCRIPTDIR)/lib" scripts/lib/background.sh
	ln -sfr -t "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(SCRIPTDIR)"/dcprof-st*
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/man/man1" $(BUILD)/man/*.1
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/doc/dcprof" $(wildcard README.md Documentation/*.*)
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/doc/dcprof" $(PACKAGING)/no-admin.conf
	install -Dm644 $(PACKAGING)/completion.bash "$(DESTDIR)$(DATADIR)/bash-completion/completions/dcprof"
	ln -sf dcprof "$(DESTDIR)$(DATADIR)/bash-completion/completions/dcprof-start"
	ln -sf dcprof "$(DESTDIR)$(DATADIR)/bash-completion/completions/dcprof-stop"
	install -Dm644 $(PACKAGING)/completion.zsh "$(DESTDIR)$(ZSHDIR)/_dcprof"
	$(FILL_IN) $(PACKAGING)/dcprof.service | install -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/dcprof.service"
	$(FILL_IN) $(PACKAGING)/dkms.conf | install -Dm644 /dev/stdin "$(DESTDIR)$(DKMSDIR)/dkms.conf"
	$(Q)for file in $(MODULE_SOURCES); do \
		install -Dm644 $$file "$(DESTDIR)$(DKMSDIR)/$$file" || exit; \
	done
	$(Q)cd include && for file in $$(find . -name '*.h'); do \
		install -Dm644 $$file "$(DESTDIR)$(PREFIX)/include/dcprof/$$file" || exit; \
	done

install-dkms: install
	dkms status dcprof/$(VERSION) | grep -q . || dkms add "$(DKMSDIR)"
	dkms install dcprof/$(VERSION)

install-oprofile-links: install
	for name in $(OPROFILE_LINKS); do ln -sf dcprof "$(DESTDIR)$(BINDIR)/$$name" || exit; done

uninstall:
	for name in $(OPROFILE_LINKS); do \
		[ "$$(readlink "$(DESTDIR)$(BINDIR)/$$name")" != dcprof ] || rm "$(DESTDIR)$(BINDIR)/$$name"; \
	done
	for name in dcprof dcprof-start dcprof-stop; do \
		rm -f "$(DESTDIR)$(BINDIR)/$$name" "$(DESTDIR)$(DATADIR)/bash-completion/completions/$$name"; \
	done
	rm -f "$(DESTDIR)$(DATADIR)"/man/man1/dcprof.1 "$(DESTDIR)$(DATADIR)"/man/man1/dcprof-*.1 \
		"$(DESTDIR)$(ZSHDIR)/_dcprof" "$(DESTDIR)$(UNITDIR)/dcprof.service"
	rm -rf "$(DESTDIR)$(SCRIPTDIR)" "$(DESTDIR)$(DKMSDIR)" "$(DESTDIR)$(DATADIR)/doc/dcprof" \
		"$(DESTDIR)$(PREFIX)/include/dcprof"

deb:
	$(Q)$(PACKAGING)/build-deb $(VERSION) $(BUILD)/deb

rpm:
	rpmbuild -bb --build-in-place --define 'dcprof_version $(VERSION)' \
		--define '_topdir $(abspath $(BUILD))/rpm' $(RPMFLAGS) $(PACKAGING)/dcprof.spec

# Its storage is the build's own, so the machine's images are left alone.
BUILDAH = buildah --storage-driver vfs --root $(abspath $(BUILD))/image/root --runroot $(abspath $(BUILD))/image/run

image: portable
	rm -rf $(BUILD)/image $(BUILD)/dcprof-image.tar
	install -D -t $(BUILD)/image/context $(BUILD)/portable/dcprof /etc/ssl/certs/ca-certificates.crt
	$(BUILDAH) build --quiet --isolation chroot -f $(PACKAGING)/Containerfile -t dcprof:$(VERSION) $(BUILD)/image/context
	$(BUILDAH) push --quiet dcprof:$(VERSION) docker-archive:$(BUILD)/dcprof-image.tar:dcprof:$(VERSION)
