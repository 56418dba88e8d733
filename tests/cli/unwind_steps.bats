#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The unwinder against a shadow stack, at every instruction of prologues, epilogues and stubs.

load ../common
load ../unwind/steps

# build COMPILER FLAG...
build() {
	"$1" -O2 -fomit-frame-pointer -pthread "${@:2}" -o stacks "$TESTS/workloads/stacks.c"
}

@test "signal frames, the vDSO, lazy binding, odd frames and code without CFI, at every instruction" {
	assert_steps_whole "$WORKLOADS/stacks-nofp" "$STEPPED_SHAPES" 0
}

@test "the same with frame pointers" {
	assert_steps_whole "$WORKLOADS/stacks" in_handler,realigned,no_cfi,inexpressible 0
}

@test "PLT stubs of gold, lld and mold, with and without IBT" {
	gcc -O2 -fomit-frame-pointer -fcf-protection -c "$TESTS/workloads/stacks.c"
	for flags in -fuse-ld=gold -fuse-ld=lld -fuse-ld=mold '-Wl,-z,ibtplt' \
		'-fuse-ld=lld -Wl,-z,force-ibt'; do
		# shellcheck disable=SC2086 # Some are two words.
		gcc $flags -Wl,-z,lazy -o stacks stacks.o 2>linker.log
		assert_steps_whole ./stacks through_plt 0
	done
}

@test "clang's frames" {
	build clang
	assert_steps_whole ./stacks realigned,big_array 0
}

@test "rules come from .debug_frame, compressed, in a separate debug file" {
	build gcc -g -fno-asynchronous-unwind-tables
	objcopy --only-keep-debug --compress-debug-sections stacks stacks.debug
	objcopy --strip-debug --add-gnu-debuglink=stacks.debug stacks
	assert_steps_whole ./stacks big_array 0

	rm stacks.debug
	DCPROF_CACHE_DIR=$PWD/empty run "$DCPROF_BUILD/unwind/single_step" ./stacks big_array 0
	assert_line --regexp '^cut after spin '
}

@test "a register saved in the red zone is read from there, and never taken for restored" {
	assert_steps_whole --red-zone "$WORKLOADS/stacks-nofp" below_sp 0

	run -0 "$DCPROF_BUILD/unwind/single_step" "$WORKLOADS/stacks-nofp" below_sp 0
	assert_line --regexp '^cut after needs_frame_pointer .*unreadable'
}

@test "a frame pointer that points at a decoy invents no frame" {
	run -0 "$DCPROF_BUILD/unwind/single_step" "$WORKLOADS/stacks-nofp" decoy 0
	assert_line --regexp '^cut after false_frame_pointer '
}

@test "the depth of the stack that is derived from the code is that of the CFI, at each call" {
	[[ $(uname -m) == x86_64 ]] || skip "it is derived on x86-64 alone"
	local library same unknown wrong
	for library in libc.so.6 libstdc++.so.6; do
		read -r same unknown wrong < <("$DCPROF_BUILD/unwind/compare_depths" "$(gcc -print-file-name=$library)")
		((same + unknown > 1000)) || skip "this system's libraries keep frame pointers"
		assert_equal "$library $wrong" "$library 0"
		assert_between "$same" $((4 * unknown)) 1e9
	done
}
