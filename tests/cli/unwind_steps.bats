#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The unwinder against a shadow stack, at every instruction of prologues, epilogues and stubs.

load ../common
load ../unwind/steps
load ../unwind/programs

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

	run -0 "$DCPROF_BUILD/unwind/single_step" --sources ./stacks big_array 0
	refute_line --regexp '^derived .*spin'
	rm stacks.debug
	DCPROF_CACHE_DIR=$PWD/empty run -0 "$DCPROF_BUILD/unwind/single_step" --sources ./stacks big_array 0
	assert_line --regexp '^derived .*spin'
}

@test "rules come from .sframe where there is nothing else" {
	build gcc -Wa,--gsframe
	without_cfi stacks only-sframe
	assert_steps_whole ./only-sframe deep,big_array 0
	run -0 "$DCPROF_BUILD/unwind/single_step" --sources ./only-sframe deep,big_array 0
	refute_line --regexp '^derived .*(spin|descend|big_array)'
}

@test "a program without CFI is whole at every instruction, with its symbols or without" {
	local compiler
	for compiler in 'gcc -O2' 'gcc -Os' 'gcc -O0' 'clang -O2'; do
		# shellcheck disable=SC2086 # Two words.
		build $compiler -fno-asynchronous-unwind-tables -fno-unwind-tables
		assert_steps_whole ./stacks in_handler,through_plt,big_array,no_cfi,deep 0
		strip stacks
		assert_steps_whole ./stacks in_handler,through_plt,big_array,no_cfi,deep 0
	done
}

@test "with the CFI of libc hidden, no frame is wrong at any instruction" {
	mkdir lib
	without_cfi "$(gcc -print-file-name=libc.so.6)" lib/with-id.so
	objcopy --remove-section .note.gnu.build-id --remove-section .gnu_debuglink lib/with-id.so lib/libc.so.6
	local whole short
	run -0 env LD_LIBRARY_PATH="$PWD/lib" "$DCPROF_BUILD/unwind/single_step" "$(type -P sort)" -g \
		-o sorted --parallel 1 <(seq 30 -1.5 1)
	read -r _ whole _ short _ <<<"${lines[-1]}"
	note "${lines[-1]}"
	assert_between $((100 * whole / (whole + short))) 90 100
}

@test "a register saved in the red zone is read from there, and never taken for restored" {
	assert_steps_whole --red-zone "$WORKLOADS/stacks-nofp" below_sp 0

	run -0 "$DCPROF_BUILD/unwind/single_step" "$WORKLOADS/stacks-nofp" below_sp 0
	assert_line --regexp '^cut after needs_frame_pointer .*unreadable'
}

@test "a frame pointer that points at a decoy invents no frame" {
	assert_steps_whole "$WORKLOADS/stacks-nofp" decoy 0
	run -0 "$DCPROF_BUILD/unwind/single_step" "$WORKLOADS/stacks-nofp" jit_decoy 0
	assert_line --regexp '^cut after \[anonymous\]'
}

@test "the rows that are derived from the code of libc and libstdc++ are those of their CFI" {
	assert_derived "$(gcc -print-file-name=libc.so.6)" 85
	assert_derived "$(gcc -print-file-name=libstdc++.so.6)" 85
	assert_derived "$(gcc -print-file-name=libstdc++.so.6)" 80 --stripped
}

@test "so they are on arm64" {
	local library=/usr/aarch64-linux-gnu/lib/libc.so.6
	[[ -f $library ]] || skip "libc6-arm64-cross is not installed"
	assert_derived $library 85
}
