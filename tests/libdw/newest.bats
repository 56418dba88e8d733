#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The tool as it was built, run on the newest libdw and libelf that Debian has.

load ../common
load ../shape

setup_file() {
	NEWEST=$("$TESTS/../scripts/peer" libdw)
	export NEWEST
}

# They need the libc that they were built for, and so its loader.
dcprof() {
	"$NEWEST/ld-linux-x86-64.so.2" --library-path "$NEWEST" "$DCPROF_BUILD/bin/dcprof" "$@"
}

# reads_all_of FLAG...: whole stacks, inline frames and lines, from a program built with those.
reads_all_of() {
	export XDG_CACHE_HOME=$PWD/cache
	gcc -O2 -fno-optimize-sibling-calls -g "$@" -o app "$SHAPE_SOURCE"
	record_faults -- ./app
	assert_equal "$(stacks_below_main)" "$SHAPE_STACKS"
	shows annotate -a -s -i cold
	assert_line --partial "shape.c:$(line_of COLD)"
}

@test "the libdw under test is newer than this machine's" {
	run -0 "$NEWEST/ld-linux-x86-64.so.2" --library-path "$NEWEST" --list "$DCPROF_BUILD/bin/dcprof"
	assert_line --partial "$NEWEST/libdw.so.1"
	assert_between "$(readlink "$NEWEST/libdw.so.1" | tr -dc 0-9)" 194 999
}

@test "plain DWARF 4 and 5" {
	reads_all_of -gdwarf-4
	reads_all_of -gdwarf-5
}

@test "compressed DWARF, with stacks from .debug_frame" {
	reads_all_of -gz -fno-asynchronous-unwind-tables
}

@test "split DWARF" {
	reads_all_of -gsplit-dwarf
}
