# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets $top and $cache
# An arm64 system unpacked from Debian's packages. It is both the root of arm64
# guests and the sysroot of the cross build.

sysroot_packages() {
	sed 's/#.*//' "$top/scripts/vm/arm64-packages.txt" | xargs -n1
}

sysroot_fill() {
	local draft=$1 packages
	say "fetching the arm64 system (once)"
	debian_merge_usr "$draft"
	debian_open bookworm arm64
	mapfile -t packages < <(sysroot_packages)
	debian_unpack_closure "$draft" "${packages[@]}"
	debian_confine_links "$draft"

	# What the packages' installation scripts would have done.
	mkdir -p "$draft/var/tmp"
	cp "$draft/usr/share/base-passwd/passwd.master" "$draft/etc/passwd"
	cp "$draft/usr/share/base-passwd/group.master" "$draft/etc/group"
	ln -sf mawk "$draft/usr/bin/awk"
	ln -sf which.debianutils "$draft/usr/bin/which"
	ln -sf ../proc/self/mounts "$draft/etc/mtab"
	# A guest takes these from the host, or makes its own.
	rm -rf "${draft:?}"/{dev,proc,sys,run,tmp,home,root,opt,srv,mnt,media,boot}
}

# Sets $sysroot.
sysroot_fetch() {
	sysroot=sysroot/arm64-$(sysroot_packages | digest)
	cached "$sysroot" sysroot_fill
	sysroot=$cache/$sysroot
}
