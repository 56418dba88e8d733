# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets $top and $cache
# The debug kernel: a small Linux with the kernel's own checkers, built here.
#
# Its source is Debian's, less the exports that Debian adds, so a module that
# loads there needs only what mainline exports.

# From Debian's export-symbols-needed-by-android-drivers.patch.
debian_exports='__wake_up_pollfree can_nice file_close_fd init_ipc_ns put_ipc_ns
	security_binder_[a-z_]+ task_work_add zap_page_range_single'

kernel_source_fill() {
	local exports
	say "fetching the source of Linux 6.12 (once)"
	debian_open bookworm amd64
	debian_unpack "$1/package" linux-source-6.12
	exec 8>&-
	xz -dc -T0 "$1/package/usr/src/linux-source-6.12.tar.xz" | tar -x -C "$1" --strip-components=1 --no-same-owner
	rm -rf "$1/package"
	exports="^EXPORT_SYMBOL(_GPL)?\(($(xargs <<<"$debian_exports" | tr ' ' '|'))\);"
	grep -rlZE "$exports" "$1"/{fs,ipc,kernel,mm,security} | xargs -0 sed -i -E "/$exports/d"
}

debug_kernel_settings() {
	grep -hE '^(# )?CONFIG_' "$top"/scripts/vm/debug{,"-$1"}.config
}

# debug_kernel_fill DRAFT ARCH. The objects lie outside the entry, so that a
# build that was cut short, or has new settings, goes on from where it was.
debug_kernel_fill() {
	local draft=$1 arch=$2 objects=$cache/kernel/$2-debug-objects image=arch/x86/boot/bzImage lost
	local make=(env MAKEFLAGS= make -s -C "$cache/kernel/source" O="$objects" -j"${JOBS:-$(nproc)}")
	if [[ $arch == arm64 ]]; then
		make+=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
		image=arch/arm64/boot/Image
	fi
	"$top/scripts/setup" --minimal flex bison bc libssl-dev openssl
	cached kernel/source kernel_source_fill

	say "building the debug kernel for $arch (once; about a quarter of an hour of processor time)"
	quietly "${make[@]}" tinyconfig
	debug_kernel_settings "$arch" >>"$objects/.config"
	quietly "${make[@]}" olddefconfig
	lost=$(debug_kernel_settings "$arch" | grep -v '^#' | grep -vxFf "$objects/.config") &&
		die "Kconfig dropped these settings: $lost"
	"${make[@]}" "${image##*/}" modules

	cp "$objects/$image" "$draft/vmlinuz"
	cp "$objects/include/config/kernel.release" "$draft/release"
	ln -s "$objects" "$draft/build"
	"${make[@]}" INSTALL_MOD_PATH="$draft" modules_install
}
