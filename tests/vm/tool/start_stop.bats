#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof-start and dcprof-stop.
# shellcheck disable=SC2154 # bats sets $stderr

load ../../common

setup() {
	enter_scratch
	export DCPROF_RUN_DIR=$PWD/state
	[[ ! -e /sys/module/dcprof ]] || rmmod dcprof
}

teardown() {
	DCPROF_RUN_DIR=$PWD/state dcprof-stop --unload &>/dev/null || true
}

has_samples_of() {
	(($(symbol_total samples "$@" 2>/dev/null) > 0))
}

@test "start loads and records, a report works meanwhile, stop names the file and unloads" {
	run -0 dcprof-start -F 500 -o 'my profile' 3>&-
	assert [ -c /dev/dcprof ]
	refute_output --partial Ctrl-C

	run -1 dcprof-start -o other 3>&-
	assert_output --partial "already recording to $PWD/my profile"
	assert [ ! -e other ]

	"$WORKLOADS/split" 200
	for _ in {1..30}; do
		has_samples_of seventy 'my profile' && break
		sleep 0.5
	done
	has_samples_of seventy 'my profile'

	run -0 --separate-stderr dcprof-stop --unload
	assert_output "$PWD/my profile"
	assert [ ! -e /sys/module/dcprof ]
	has_samples_of thirty "$output"

	run -0 --separate-stderr dcprof-stop
	assert_output ''
	assert_equal "$stderr" 'dcprof-stop: not recording'
}

@test "stop tells of a recorder that was killed" {
	dcprof-start 3>&-
	read -r pid _ <state/pid
	kill -KILL "$pid"
	run -1 dcprof-stop
	assert_output --partial 'ended with status 137'
	assert_line "$PWD/dcprof.data"
	assert [ -e /sys/module/dcprof ]
}

@test "a stale pid file never gets another process killed" {
	sleep 1000 3>&- &
	local bystander=$!
	mkdir -m 700 state
	echo "$bystander 1" >state/pid
	run -0 dcprof-start 3>&-
	assert_output --partial 'no longer running'
	dcprof-stop

	echo "$bystander 1" >state/pid
	echo "$PWD/old" | tee state/output state/log
	echo 0 >state/status
	run -0 dcprof-stop
	assert_output --partial 'already ended'
	kill "$bystander"
}

@test "a start that fails says why and leaves nothing loaded" {
	run ! dcprof-start -e no-such-event 3>&-
	assert_output --partial no-such-event
	assert [ ! -e /sys/module/dcprof ]
	assert [ ! -e state/pid ]

	DCPROF_KO=/missing.ko run -1 dcprof-start 3>&-
	assert_output --regexp 'cannot load the module.*missing.ko.*--backend perf'
}

@test "the state must be root's own" {
	mkdir -m 700 private theirs
	ln -s private link
	chown nobody theirs
	DCPROF_RUN_DIR=$PWD/link run -1 dcprof-start 3>&-
	assert_output --partial 'not a plain folder'
	DCPROF_RUN_DIR=$PWD/theirs run -1 dcprof-stop
	assert_output --partial 'not private'
}
