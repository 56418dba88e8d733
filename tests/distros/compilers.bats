#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Other compilers and newer libraries than Debian 12's. Slow: "make check-distros".

load ../common

TOP=${TESTS%/*}

# builds_and_works NAME MAKE-ARGUMENT...: without optimisation, which would double the time.
builds_and_works() {
	local build=build/$1
	make -s -C "$TOP" -j"$(nproc)" BUILD="$build" PER_FILE=0 CXXFLAGS=-O0 "${@:2}" tool "$build"/{unit/unit-tests,names/spelling}
	ln -sfn "$DCPROF_BUILD/workloads" "$TOP/$build/workloads"
	export DCPROF_BUILD=$TOP/$build
	"$DCPROF_BUILD/unit/unit-tests"
	# A bats inside another must inherit nothing of it.
	env -i PATH=/usr/bin:/bin HOME="$HOME" DCPROF_BUILD="$DCPROF_BUILD" bats "$TESTS"/cli/{annotate,export}.bats 3>&-
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "clang" {
	builds_and_works clang CXX=clang++
}

@test "gcc 11" {
	"$TOP/scripts/setup" --only build g++-11
	builds_and_works gcc-11 CXX=g++-11
}

@test "the newest fmt and elfutils of conda-forge" {
	command -v micromamba >/dev/null || skip "micromamba is not installed"
	local env=$TOP/build/conda/env only=$TOP/build/conda/include
	rm -rf "$env" "$only"
	micromamba create -qy -p "$env" --override-channels -c conda-forge fmt elfutils
	# The environment has other libraries too, whose headers are not wanted.
	mkdir "$only"
	ln -s "$env"/include/{fmt,elfutils,dwarf.h,gelf.h,libelf.h} "$only"
	builds_and_works conda CPPFLAGS="-I$only" LDFLAGS="-L$env/lib -Wl,-rpath,$env/lib"
	run -0 ldd "$DCPROF_BUILD/bin/dcprof"
	assert_line --partial "$env/lib/libdw.so"
	assert_line --partial "$env/lib/libfmt.so"
}
