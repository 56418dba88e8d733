#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How `record` and `count` treat the user's command and descriptors.
# shellcheck disable=SC2016

load ../common
load ../backend

# Saves its work for $1 seconds after SIGINT, and notes a SIGTERM.
SAVER='$SIG{INT} = sub { select undef, undef, undef, $ARGV[0]; open F, ">saved"; exit 7 };
	$SIG{TERM} = sub { open F, ">terminated"; exit 9 }; open F, ">ready"; sleep 60'

ends_with() {
	local status=0
	wait "$PID" || status=$?
	assert_equal "$status" "$1"
}

@test "an interrupted command gets all the time that it needs" {
	for tool in "${RECORD[*]}" "dcprof count -e task-clock"; do
		rm -f ready saved
		# shellcheck disable=SC2086
		in_background $tool -- perl -e "$SAVER" 3 2>log
		wait_until test -e ready
		kill -INT "$PID"
		ends_with 7
		assert [ -e saved -a ! -e terminated ]
		assert grep -q "waiting for perl" log
	done
}

@test "a second signal sends it SIGTERM" {
	in_background "${RECORD[@]}" -- perl -e "$SAVER" 60 2>log
	wait_until test -e ready
	kill -INT "$PID"
	wait_until grep -q "waiting for perl" log
	kill -INT "$PID"
	ends_with 9
}

@test "with standard descriptors closed, the recording holds nothing else" {
	"${RECORD[@]}" -- sh -c '[ ! -e /proc/$$/fd/2 ] && "$0" 50' "$WORKLOADS/split" <&- >&- 2>&-
	run -1 grep -c "samples, 0 lost\|dcprof: recording" dcprof.data
	run -0 dcprof report -l
	assert_output --partial seventy
	refute_output --partial warning
	run -1 bash -c 'dcprof report -l >&-'
}
