#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Both ways to install, tried outside the checkout. Slow: "make check-packages".

load ../common

TOP=${TESTS%/*}

setup_file() {
	"$TOP/scripts/setup" build-essential debhelper dh-dkms lintian mmdebstrap uidmap
	make -s -C "$TOP" deb >"$BATS_FILE_TMPDIR/log" 2>&1 || { tail -50 "$BATS_FILE_TMPDIR/log" && false; }
}

# These keep the user's cache: the kernels are in it.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "lintian finds no error and gives no warning" {
	lintian --fail-on error,warning "$TOP"/build/deb/*.deb
}

@test "in a clean Debian the packages build the module, profile, run the service, and purge without a trace" {
	local root
	root=$("$TESTS/packages/clean-root" "$TOP"/build/deb/dcprof_*.deb)
	run -0 env DCPROF_VM_BUILD=none "$TOP/scripts/vm-run" -- "$TESTS/packages/in-guest" "$root" \
		"$WORKLOADS/split" "$TOP"/build/deb/dcprof{,-dkms}_*.deb
	assert_line --regexp '^dcprof/.*: installed$'
	assert_line --regexp ' seventy$'
	assert_line 'service: success 700'
	assert_line --regexp '^service: dcprof: recording cpu-clock at 99 Hz with the module'
	assert_line --regexp '^service: .* seventy$'
	assert_line 'left behind: nothing'
}

@test "a clone from a git URL installs a tool and a module that work without the clone" {
	local kernel=${DCPROF_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dcprof-dev}/kernel/amd64-6.1
	DCPROF_VM_BUILD=none "$TOP/scripts/vm-run" -- true
	git clone -q "file://$TOP" clone
	make -s -C clone -j"$(nproc)" all install PREFIX="$PWD/prefix" KERNEL_DIR="$(realpath "$kernel/build")"
	cp clone/build/module/kmod/dcprof.ko "$WORKLOADS/split" .
	rm -rf clone

	run -0 env DCPROF_VM_BUILD=none "$TOP/scripts/vm-run" --share . -- env -i \
		PATH="$PWD/prefix/bin:/usr/bin" HOME=/tmp DCPROF_KO="$PWD/dcprof.ko" \
		sh -ec 'dcprof-start; ./split; dcprof report -l "$(dcprof-stop --unload)"'
	assert_line --regexp ' seventy$'
}
