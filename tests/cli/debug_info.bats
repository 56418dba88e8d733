#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Debug information in sections that are too large to copy, and what cannot be read at all.

load ../common
load ../shape

# Makes each section that a unit has larger than 64 KiB.
setup_file() {
	seq 3000 | awk '{ printf "struct a_rather_long_name_%d { int a, b, c; } unused_%d;\n", $1, $1 }' \
		>"$BATS_FILE_TMPDIR/ballast.h"
}

# build FLAG...
build() {
	echo "built with $*"
	export XDG_CACHE_HOME=$PWD/cache
	rm -rf cache ./*.dwo app.dwp
	gcc -O2 -g -fno-optimize-sibling-calls "$@" -o app "$SHAPE_SOURCE"
}

build_large() {
	build -include "$BATS_FILE_TMPDIR/ballast.h" "$@"
}

assert_read() {
	record_faults -- ./app
	assert_equal "$(stacks_below_main 2>said)" "$SHAPE_STACKS"
	refute grep lacks record.log said
}

# assert_reported PATTERN: the functions keep their names, and the loss is told of once.
assert_reported() {
	record_faults -- ./app
	run -0 --separate-stderr dcprof report --group-by line -n
	# shellcheck disable=SC2154 # `run` sets it.
	assert_equal "$(grep -cE "$1" <<<"$stderr")" 1 || fail "$stderr"
	assert_equal "$(symbol_total samples hot --no-inline)" 600
}

# overwrite FILE SECTION OFFSET BYTES
overwrite() {
	local start
	start=$(readelf -SW "$1" 2>/dev/null | sed -nE "s/.* $2 +PROGBITS +[0-9a-f]+ ([0-9a-f]+) .*/\1/p")
	printf %b "$4" | dd of="$1" bs=1 seek=$((0x$start + $3)) conv=notrunc status=none
}

@test "large sections: plain, compressed, split and packaged, with a cache and without" {
	local flags
	for flags in -gdwarf-5 -gz -gsplit-dwarf '-gsplit-dwarf -gdwarf-4'; do
		# shellcheck disable=SC2086 # They are words.
		build_large $flags
		assert_read
		[[ $flags != -gz ]] || DCPROF_CACHE_SIZE=0 assert_read
	done
	dwp -o app.dwp ./*.dwo
	rm ./*.dwo
	assert_read
}

@test "units, entries and lines that cannot be read are reported" {
	local place
	# A version, the first abbreviation's code, and another version.
	for place in .debug_info:4 .debug_abbrev:0 .debug_line:4; do
		build
		overwrite app "${place%:*}" "${place#*:}" '\x7f'
		assert_reported 'app lacks lines or inline frames: its debug information cannot be read: .'
	done
	build
	objcopy --remove-section .debug_str app
	assert_reported 'cannot be read'
}

@test "so are a corrupt or unknown compression, and a damaged .dwo or .dwp file" {
	local offset
	for offset in 0 40; do
		build -gz
		overwrite app .debug_info $offset '\x7f\x7f'
		assert_reported '\.debug_info is corrupt, or compressed in an unknown way'
	done
	build -gsplit-dwarf -gdwarf-4
	dwp -o app.dwp ./*.dwo
	overwrite app.dwp .debug_cu_index 12 '\x7f\x7f'
	assert_reported 'the index of its .dwp file is corrupt'
	build -gsplit-dwarf
	overwrite ./*.dwo .debug_info.dwo 4 '\x7f'
	assert_reported 'cannot be read: a split unit'
}

@test "so are a debug file that is cut short, .debug_frame and MiniDebugInfo" {
	build
	objcopy --only-keep-debug app app.debug
	objcopy --strip-debug --add-gnu-debuglink=app.debug app
	truncate -s 3000 app.debug
	assert_reported 'app.debug is not used: it is cut short'

	build -fno-asynchronous-unwind-tables
	overwrite app .debug_frame 0 '\x7f\x7f\x7f'
	record_faults -- ./app
	assert grep -q 'app lacks callers: .*\.debug_frame is corrupt' record.log

	build
	rm app.debug
	objcopy --strip-all --add-section .gnu_debugdata="$SHAPE_SOURCE" app
	record_faults -- ./app
	assert grep -q 'app lacks names: .*\.gnu_debugdata is corrupt' record.log
}

@test "a kernel module has names and lines, plain or compressed with xz or zstd" {
	gcc -O2 -g -fno-reorder-functions -mcmodel=kernel -fno-pie -c "$SHAPE_SOURCE"
	ld -r --build-id -o shape.ko shape.o
	xz -k shape.ko
	zstd -q shape.ko
	local id store file
	id=$(readelf -n shape.ko | sed -n 's/.*Build ID: //p')
	store=$(objdump -d --disassemble=cold shape.ko | sed -n 's/^ *\(.*\):.*movb .*/\1/p')
	for file in shape.ko{,.xz,.zst}; do
		"$TESTS/perfdata/module_sample.py" "$PWD/$file" "$id" "$store" >perf.data
		XDG_CACHE_HOME=$PWD/cache-$file shows report perf.data --group-by line -n
		assert_output "1 100.000 shape.c:$(line_of COLD) [shape] cold"
	done
	truncate -s -20 shape.ko.zst
	shows report perf.data -l -n
	assert_output --partial '[unknown]'
}
