#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What dcprof record refuses: one line with the next step, and the earlier recording stays.

load ../common

EARLIER=$TESTS/formats/v1.data

# refused STATUS PATTERN ARGUMENT...
refused() {
	cp "$EARLIER" dcprof.data
	run --separate-stderr "-$1" dcprof record "${@:3}"
	assert_output ''
	assert_regex "${stderr:?}" "^dcprof: .*$2"
	refute_regex "$stderr" $'\n'
	assert_equal "$(echo dcprof.data*)" dcprof.data
	cmp dcprof.data "$EARLIER"
}

@test "no module" {
	[[ ! -e /dev/dcprof ]] || skip "the module is loaded on this machine"
	refused 1 'module not loaded; run dcprof-start, or use --backend perf' --backend module -- true
}

@test "a command that cannot be run" {
	refused 1 'cannot run no-such-program: command not found; check' -- no-such-program
	refused 1 'cannot run ./nothing: no such file' -- ./nothing
	touch plain
	refused 1 'cannot run ./plain: permission denied; check its mode' -- ./plain
	chmod +x plain
	PATH=$DCPROF_BUILD/bin:/usr/bin:/bin refused 1 'write ./plain' -- plain
}

@test "a script whose interpreter is missing" {
	printf '#!/no/such/shell\n' >script
	chmod +x script
	cp "$EARLIER" dcprof.data
	run -1 dcprof record -- ./script
	assert_line --partial 'the interpreter or loader that it names is missing'
	cat dcprof.data* | cmp - "$EARLIER"
}

@test "an unknown event" {
	refused 2 'cylces.*cycles' -e cylces -- true
}

@test "an output that cannot be written; the command does not run" {
	refused 1 'cannot write missing/out: no such file.*-o' -o missing/out -- touch ran
	refused 1 'cannot write .: is a directory' -o . -- touch ran
	assert [ ! -e ran ]
}

@test "an output that is another user's symbolic link" {
	((EUID == 0)) || skip "only root can make a link for another user"
	ln -s dcprof.data link
	chown -h 65534 link
	refused 1 "another user's symbolic link" -o link -- true
}

@test "a link to a file is no folder" {
	echo precious >file
	ln -s file link
	refused 1 'not a directory' -o link/ -- true
	assert_equal "$(<file)" precious
}

@test "no such process or cgroup" {
	refused 1 'no running process 2147483647' -p 2147483647
	refused 1 'cgroup no-such-group' --cgroup no-such-group
}

@test "wrong usage" {
	refused 2 'nothing to record'
	refused 2 '-a and -p' -a -p 1
	refused 2 '-F and -c' -F 99 -c 1000 -- true
	refused 2 '--freq: 0 is out of range' -F 0 -- true
	refused 2 "'soon' is no duration" --duration soon -a
	refused 2 'did you mean --duration' --duraton 1 -a
	refused 2 'did you mean dwarf' --call-graph dwraf -- true
	refused 2 'add --rotate' --keep 1G -a
	refused 2 'not one process id' -p 1,x
}

@test "a file that is no recording" {
	echo 'just some text' >notes
	run -1 dcprof report notes
	assert_output 'dcprof: notes is neither a recording nor a perf.data; make one with dcprof record'
}
