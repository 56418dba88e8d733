#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# operf and opcontrol: OProfile's options and sessions. tests/vm has opcontrol at work.

load ../common
load ../backend

setup() {
	enter_scratch
	mkdir bin
	for name in operf opreport opcontrol; do
		ln -s "$DCPROF_BUILD/bin/dcprof" "bin/$name"
	done
	export PATH=$PWD/bin:$PATH XDG_CONFIG_HOME=$PWD/config
}

TWINS=$WORKLOADS/twins/plain

@test "operf keeps current and previous, and --append adds to current" {
	operf "$TWINS/alpha" 100
	operf "$TWINS/omega" 100
	operf --append "$WORKLOADS/split" 100
	run opreport -l
	assert_line --partial omega
	assert_line --partial seventy
	refute_line --partial alpha
	run opreport -l session:previous
	assert_line --partial alpha
	assert grep -q '^Samples received: [1-9]' oprofile_data/samples/operf.log
}

@test "operf --session-dir, --events and --callgraph" {
	operf -d there -e page-faults:10:0:0:1,cpu-clock:1000000 "$WORKLOADS/faults"
	assert_between "$(symbol_total samples burst there/samples/current)" 790 810
	run dcprof export --format folded there/samples/current
	refute_output --partial ';main;'
	operf -d there -g "$WORKLOADS/split-nofp" 100
	run dcprof export --format folded there/samples/current
	assert_output --partial 'main;seventy'
}

# bats test_tags=whole_system
@test "operf --pid and --system-wide, until SIGINT" {
	needs_guest
	in_background "$TWINS/alpha" 1000000
	for target in "--pid=$PID" -s; do
		rm -rf oprofile_data
		in_background operf "$target"
		wait_until has_samples 200 oprofile_data/samples/current
		kill -INT "$PID"
		wait "$PID"
		assert_between "$(symbol_total samples alpha oprofile_data/samples/current)" 1 1e9
	done
}

@test "operf --separate-thread and --separate-cpu split opreport's columns" {
	operf -t sh -c "$TWINS/alpha 50; $TWINS/alpha 50; true"
	run opreport
	assert_output --regexp 'tid:[0-9]+.*tid:[0-9]+'
	(($(nproc) > 1)) || skip "there is one CPU"
	operf -c sh -c "taskset 1 $TWINS/alpha 50; taskset 2 $TWINS/alpha 50"
	run opreport
	assert_output --regexp 'cpu:0.*cpu:1'
}

@test "operf notes the options that do nothing, and wants one target" {
	run -0 operf -l -V all true
	assert_line --partial '--lazy-conversion has no effect'
	assert_line --partial '--verbose has no effect'
	run -2 operf -s true
	assert_output --partial 'exactly one'
	run -1 operf -k missing true
	assert_output --partial '--vmlinux: cannot open missing'
	run -0 operf -v
	assert_output --regexp '^operf: dcprof [0-9]'
	run -0 operf -u
	assert_output --partial --system-wide
}

@test "opcontrol remembers its settings, and one call replaces all events" {
	opcontrol --setup --session-dir=here --callgraph=16 -e cpu-clock:100000 -e page-faults:1
	opcontrol --event=task-clock:200000
	run -0 opcontrol --status
	assert_output "Not recording
session-dir=$(pwd -P)/here
callgraph=yes
event=task-clock:200000"
	opcontrol -c 0 -e default
	run -0 opcontrol --status
	assert_line callgraph=no
	refute_output --partial event=
	run -2 opcontrol -e no-such-event
}

@test "opcontrol notes or refuses, by name, each option that has no meaning today" {
	for option in --init --start-daemon --separate=lib --image=all --vmlinux=x --no-vmlinux --verbose=all \
		--kernel-range=0,1 --buffer-size=1 --buffer-watershed=1 --cpu-buffer-size=1 --note-table-size=1; do
		run -0 opcontrol "$option"
		assert_output --partial "${option%%=*} has no effect: "
	done
	for option in --xen --xen-range --active-domains; do
		run -2 opcontrol "$option=1"
		assert_output --partial "$option: Xen"
	done
	run -0 opcontrol --list-events
	assert_output --partial cpu-clock
	run -0 opcontrol '-?'
	assert_output --partial --shutdown
}
