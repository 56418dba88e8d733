# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests and benchmarks on a large perf.data whose frames have names.

# large_recording ARGUMENT...: runs perfdata/large.py, with samples in the functions of ./large.
large_recording() {
	local i
	for ((i = 0; i < 128; i++)); do
		echo "__attribute__((aligned(64))) void function$i(void) { __asm__ volatile(\".skip 32, 0x90\"); }"
	done >large.c
	[[ -e large ]] || gcc -O1 -nostdlib -static -Wl,-e,function0,-Ttext=0x401000 -o large large.c
	PYTHONDONTWRITEBYTECODE=1 "$TESTS/perfdata/large.py" --image "$PWD/large" "$@"
}
