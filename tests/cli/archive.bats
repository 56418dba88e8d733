#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof archive and oparchive.

load ../common
load ../shape
load ../large

# Leaves no binary, no debug file and no cache.
forget_everything() {
	rm -rf bin dcprof.data perf.data
	export XDG_CACHE_HOME=$PWD/empty DCPROF_DEBUG_PATH=/nonexistent
}

build_in_pieces() {
	mkdir bin
	(cd bin && gcc -O2 -fno-optimize-sibling-calls -g -gsplit-dwarf -o app "$SHAPE_SOURCE" &&
		objcopy --only-keep-debug app app.debug && objcopy --strip-all --add-gnu-debuglink=app.debug app)
}

assert_annotates() {
	assert_equal "$(stacks_below_main "$1")" "$SHAPE_STACKS"
	shows annotate "$1" -a -s -i cold
	assert_line --regexp '^300 100.000 : .*movb'
	assert_line --partial "shape.c:$(line_of COLD)"
}

@test "an archive reports and annotates where nothing else is left, packed or unpacked" {
	build_in_pieces
	record_faults -- bin/app
	dcprof archive
	assert_equal "$(stat -c %a dcprof.archive)" 600
	forget_everything
	assert_annotates dcprof.archive
	dcprof archive dcprof.archive --output-directory unpacked
	rm -r dcprof.archive empty
	assert_annotates unpacked
}

@test "so does one of a perf.data" {
	build_in_pieces
	perf record -q -N -o perf.data --no-bpf-event -e page-faults:u -c 1 -m 4M --call-graph dwarf,2048 -- bin/app
	dcprof archive perf.data -o kept
	forget_everything
	assert_annotates kept
}

@test "an archive has every selected sample, also of more than it holds in memory" {
	large_recording --samples 300000 --stacks 7 --processes 3 perf.data
	dcprof export perf.data --pid 1000,1002 -f script | cksum >expected
	run -0 dcprof archive perf.data --pid 1000,1002 -o kept
	assert_output --partial 'packed 200000 samples'
	dcprof export kept -f script | cksum | cmp - expected
	TMPDIR=/nonexistent dcprof archive - --pid 1000,1002 -o piped <perf.data
	dcprof export piped -f script | cksum | cmp - expected
}

@test "oparchive: --output-directory, --list-files and --exclude-dependent" {
	dcprof operf -e page-faults:1:0:0:1 "$SHAPE"
	shows oparchive -l
	assert_line "$(realpath "$SHAPE")"
	assert_line --partial libc.so.6
	shows oparchive -l -x
	assert_output "$(realpath "$SHAPE")"
	dcprof oparchive -o kept
	rm -r oprofile_data
	shows opreport -l -n -i cold archive:kept
	assert_output '300 100.000 shape-nofp cold'
	run -2 dcprof oparchive
	run -1 dcprof oparchive archive:kept -o /
	assert_output --partial 'give a new folder'
}

@test "tar unpacks an archive, and what tar packs again is one too" {
	build_in_pieces
	record_faults -- bin/app
	dcprof archive -o slow.tar.zst
	forget_everything
	mkdir unpacked
	tar -xf slow.tar.zst -C unpacked
	assert_annotates unpacked
	tar --zstd -cf again -C unpacked .
	rm -r unpacked
	assert_annotates again
}

@test "unpacking never writes outside its target" {
	record_faults -- "$SHAPE"
	dcprof archive -o good
	mkdir members
	tar -xf good -C members
	tar --zstd -Pcf escapes -C members --transform 's|images/|../../x|' dcprof.data images
	LC_ALL=C sed 's|images/\(.\)|../../x\1|' "$TESTS/formats/v1.archive" >escapes-1
	local archive
	for archive in escapes escapes-1; do
		run -1 dcprof archive $archive --output-directory deep/er/out
		assert_output --partial 'bad member'
		assert [ ! -e deep ]
	done

	mkdir victim
	dcprof archive good --output-directory out
	rm -r out/images
	ln -s ../victim out/images
	run -1 dcprof archive good --output-directory out
	assert_equal "$(ls -A victim)" ''
}

@test "an archive that is cut says so" {
	record_faults -- "$SHAPE"
	dcprof archive -x -o whole
	head -c -100 whole >short
	run -1 dcprof report short
	assert_output --partial 'is cut short'
}
