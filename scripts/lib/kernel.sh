# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # common.sh sets $top and $cache
# Debian's kernels, unpacked in the cache, and the modules built against them.
#
# An entry, kernel/ARCH-NAME, holds "release", "vmlinuz", "build" (the tree for
# kbuild), lib/modules/RELEASE and, if Debian 12's compiler is too old, "toolchain".

kernel_names='5.10 6.1 6.12 6.1-rt 6.12-rt 7.3 backports debug'

# kernel_origin ARCH NAME: the suite, and the package that names its newest build.
kernel_origin() {
	case $2 in
	5.10) echo "bullseye linux-image-$1" ;;
	6.1) echo "bookworm linux-image-$1" ;;
	6.1-rt) echo "bookworm linux-image-rt-$1" ;;
	6.12) echo "bookworm linux-image-6.12-$1" ;;
	6.12-rt) echo "bookworm linux-image-6.12-rt-$1" ;;
	7.3 | backports) echo "trixie-backports linux-image-$1" ;;
	esac
}

triplet() {
	case $1 in
	amd64) echo x86_64-linux-gnu ;;
	arm64) echo aarch64-linux-gnu ;;
	esac
}

kernel_fill() {
	local draft=$1 arch=$2 name=$3 suite meta image release parts kbuild compiler
	read -r suite meta < <(kernel_origin "$arch" "$name")
	say "fetching Linux $name for $arch (once)"
	debian_merge_usr "$draft"

	debian_open "$suite" "$arch"
	image=$(debian_depends "$meta" '^linux-image-[0-9]')
	release=${image#linux-image-}
	[[ $name == backports || $release == "${name%-rt}".* ]] ||
		die "$suite has moved on from Linux $name to $release; use --kernel backports"
	# In newer suites the image package is only a list of its parts.
	mapfile -t parts < <(
		debian_depends "$image" '^linux-(base|binary|modules)-[0-9]' || true
		debian_depends "linux-headers-$release" '^linux-headers-.*-common'
	)
	kbuild=$(debian_depends "linux-headers-$release" '^linux-kbuild-')
	compiler=$(debian_depends "linux-headers-$release" '^gcc-[0-9]+-for-host' || true)
	debian_unpack "$draft" "$image" "linux-headers-$release" "${parts[@]}"

	# kbuild's helper programs run here, whatever the guest's architecture.
	debian_open "$suite" amd64
	if [[ $suite == bookworm || $suite == bullseye ]]; then
		debian_unpack "$draft" "$kbuild"
	else
		debian_unpack_closure "$draft" "$kbuild" pahole "${compiler%for-host}$(triplet "$arch" | tr _ -)"
		debian_wrap_programs "$draft" "$draft"/usr/{bin,libexec,lib/linux-kbuild-*}
		mkdir "$draft/toolchain"
		(cd "$draft/toolchain" && ln -s ../usr/bin/{pahole,"$(triplet "$arch")"-*} .)
	fi

	echo "$release" >"$draft/release"
	image=boot/vmlinuz-$release
	[[ -f $draft/$image ]] || image=lib/modules/$release/vmlinuz
	ln -s "$image" "$draft/vmlinuz"
	ln -s "usr/src/linux-headers-$release" "$draft/build"
	debian_confine_links "$draft"
	# shellcheck disable=SC2016 # make expands it
	sed -i 's|/usr/src/|$(dir $(realpath $(lastword $(MAKEFILE_LIST))))../|' "$draft/build/Makefile"
	depmod -b "$draft" "$release"
}

# kernel_fetch ARCH NAME: sets $kernel_dir.
kernel_fetch() {
	[[ " $kernel_names " == *" $2 "* ]] || die "unknown kernel '$2'; choose from: $kernel_names"
	kernel_dir=kernel/$1-$2
	if [[ $2 == debug ]]; then
		kernel_dir+=-$(debug_kernel_settings "$1" | digest)
		cached "$kernel_dir" debug_kernel_fill "$1"
	else
		cached "$kernel_dir" kernel_fill "$1" "$2"
	fi
	kernel_dir=$cache/$kernel_dir
}

# kernel_make ARCH ARG...: runs kbuild on the kernel in $kernel_dir.
kernel_make() {
	local arch=$1 target=()
	shift
	[[ $arch == arm64 ]] && target=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
	# No test reads the type information of modules, which is slow to make.
	PATH=$kernel_dir/toolchain:$PATH MAKEFLAGS='' \
		make -s -j"$(nproc)" -C "$(realpath "$kernel_dir/build")" "${target[@]}" \
		CONFIG_DEBUG_INFO_BTF_MODULES= "$@"
}

# kernel_mirror_sources OUT: kbuild before 6.13 writes beside the sources, so it
# gets a tree of links, laid out like the checkout.
kernel_mirror_sources() {
	local out=$1 file
	ln -sfn "$top/include" "$out/include"
	find "$out" -xtype l -delete
	for file in "$top"/{kmod,tests/kmod}/{,*/}{*.[chS],Kbuild}; do
		[[ -f $file && $file != *.mod.c ]] || continue
		file=${file#"$top/"}
		mkdir -p "$out/${file%/*}"
		ln -sf "$top/$file" "$out/$file"
		[[ $file == kmod/* ]] || continue
		mkdir -p "$out/debug-${file%/*}"
		ln -sf "$top/$file" "$out/debug-$file"
	done
}

# kernel_build_modules ARCH OUT [MAKE-ARG...]: builds OUT/kmod/dcprof.ko as users do,
# in OUT/debug-kmod the same with its "debug" parameter, and in OUT/tests/kmod the tests' own.
kernel_build_modules() {
	local arch=$1 out=$2 state flags=
	shift 2
	# That suite moves on, and this is how a new kernel comes to be checked.
	[[ $kernel_dir != *-backports ]] || flags=-DDCPROF_ANY_KERNEL
	mkdir -p "$out"
	(
		flock 9
		# Even with nothing to do kbuild takes a second or two.
		state=$(find "$top"/{kmod,include,tests/kmod} "$kernel_dir/release" -type f \
			-printf '%p %s %T@\n' 2>/dev/null | digest) || true
		[[ -f $out/built && $(<"$out/built") == "$state $*" ]] && exit
		rm -f "$out/built"
		kernel_mirror_sources "$out"
		kernel_make "$arch" M="$out/kmod" KCPPFLAGS="$flags" "$@" modules || exit
		kernel_make "$arch" M="$out/debug-kmod" KCPPFLAGS="$flags -DDCPROF_DEBUG" "$@" modules || exit
		if [[ -f $out/tests/kmod/Kbuild ]]; then
			# kbuild does not notice that the versions of another module's symbols have changed.
			rm -f "$out"/tests/kmod/{Module.symvers,*.mod.c}
			kernel_make "$arch" M="$out/tests/kmod" "$@" \
				KBUILD_EXTRA_SYMBOLS="$out/kmod/Module.symvers" modules || exit
		fi
		echo "$state $*" >"$out/built"
	) 9>"$out/lock" >&2
}
