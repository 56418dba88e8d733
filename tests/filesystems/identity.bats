#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Files are found again, and told apart, where stat and a mapping's record disagree on their device
# or inode. ./run mounts $FILE_SYSTEM_ROOT.

load ../common
load ../backend

TWINS=$FILE_SYSTEM_ROOT/twins

record() {
	dcprof record --backend "$BACKEND" -e cpu-clock:u -F 999 --call-graph none "$@"
}

# alpha has samples, and none in its file lacks a name because of the file.
assert_alpha_is_named() {
	dcprof report -l --format json 'lib-image:alpha*' >report.json
	run -0 jq -r '(.events[0].rows[0] | .symbol, .samples), (.unnamed_by_cause | del(.no_symbol) | keys[])' report.json
	assert_output --regexp $'^alpha\n[0-9]{2,}$'
}

only_on() {
	[[ $FILE_SYSTEM == "$1"* ]] || skip "it needs $1"
}

@test "a library is named in a process that slept while another mapped it and ended" {
	record -- "$WORKLOADS/late" "$TWINS/library/alpha" 4 300
	assert_alpha_is_named
}

@test "programs that end at once are named" {
	record -- sh -c 'for i in $(seq 15); do "$1" 4; done' sh "$TWINS/plain/alpha"
	assert_alpha_is_named
}

@test "a program that ran before the recording is named, also by dcprof stack" {
	in_background "$TWINS/plain/alpha" 1000000
	wait_until [ "/proc/$PID/exe" -ef "$TWINS/plain/alpha" ]
	record -p "$PID" --duration 1
	assert_alpha_is_named
	run -0 dcprof stack "$PID"
	assert_line --regexp ' main[+ ]'
}

@test "a file and its changed snapshot, at one path and with one inode number, are two images" {
	only_on btrfs
	btrfs -q subvolume create "$FILE_SYSTEM_ROOT/one-$BACKEND"
	cd "$FILE_SYSTEM_ROOT"
	cp "$TWINS/static/alpha" "one-$BACKEND/app"
	btrfs -q subvolume snapshot "one-$BACKEND" "other-$BACKEND"
	cp "$TWINS/static/omega" "other-$BACKEND/app"
	cd "$BATS_TEST_TMPDIR"
	record -- sh -c 'for i in 1 2; do chroot "$1/one-$2" /app 400; chroot "$1/other-$2" /app 400; done' \
		sh "$FILE_SYSTEM_ROOT" "$BACKEND"
	assert_between "$(symbol_total percent alpha lib-image:app)" 35 65
	assert_between "$(symbol_total percent omega lib-image:app)" 35 65
}

@test "a library that was copied up before it ran is named" {
	only_on overlay
	touch "$TWINS/library/alpha"
	record -- "$WORKLOADS/late" "$TWINS/library/alpha" 4 300
	assert_alpha_is_named
}

@test "a lower library that is overwritten while it runs is not named from its successor" {
	only_on overlay
	local library=$TWINS/$BACKEND/alpha
	in_background "$WORKLOADS/late" "$library" 0 1000000 >mapped
	wait_until [ -s mapped ]
	cp "$TWINS/library/omega" "$library"
	record -p "$PID" --duration 2
	assert_between "$(dcprof report --format json lib-image:alpha | jq .samples)" 20 100000
	assert_equal "$(symbol_total samples omega)" 0
	run -0 dcprof stack "$PID"
	refute_output --partial omega
}
