#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Code that is not where a file says: text in anonymous memory, and a library in a zip file.

load ../common
load ../backend
load ../unwind/programs

@test "text that has moved to anonymous memory has its names and stacks" {
	warm_cache_in_guest "$WORKLOADS/moved-nofp" text
	"${RECORD[@]}" -- "$WORKLOADS/moved-nofp" text ${DCPROF_GUEST:+3000}
	assert_between "$(share_of_stacks ';_start;.*;main;outer;inner' 'inner|\[jit')" 97 100
}

@test "so it has if it moved before the recording, and in dcprof stack" {
	in_background "$WORKLOADS/moved-nofp" text 600000 >moved
	wait_until test -s moved
	"${RECORD[@]}" -p "$PID" --duration 1
	assert_between "$(share_of_stacks ';_start;.*;main;outer;inner')" 97 100
	run -0 dcprof stack --no-lines "$PID"
	assert_line --regexp ' outer\+0x[0-9a-f]+ in moved-nofp$'
}

@test "a page with one byte changed is not taken for the file's" {
	"${RECORD[@]}" -- "$WORKLOADS/moved-nofp" changed
	assert_between "$(share_of_stacks '\[jit')" 50 100
	assert_equal "$(symbol_total samples inner)" 0
}

@test "a library that is mapped from inside a zip file has its names and stacks" {
	python3 - "$WORKLOADS/plugin.so" <<-'END'
		import struct, sys, zipfile
		with zipfile.ZipFile("app.zip", "w") as archive:
		    archive.writestr("manifest", "x" * 999, zipfile.ZIP_DEFLATED)
		    member = zipfile.ZipInfo("lib/plugin.so")
		    padding = 16384 - archive.fp.tell() - 30 - len(member.filename) - 4
		    member.extra = struct.pack("<HH", 0xD935, padding) + bytes(padding)
		    archive.writestr(member, open(sys.argv[1], "rb").read())
	END
	"${RECORD[@]}" -- "$WORKLOADS/moved-nofp" zip app.zip 16384
	rm app.zip
	assert_between "$(share_of_stacks ';main;run_member;plugin_outer;plugin_inner' 'plugin|\[jit')" 97 100
	run -0 dcprof report -l -g --long-filenames
	assert_line --regexp 'plugin.c:[0-9]+ .*app.zip!/lib/plugin.so .*plugin_inner'
}
