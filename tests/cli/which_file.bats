#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each sample is named from the file that ran, whatever has become of its path.

load ../common
load ../backend

TWINS=$WORKLOADS/twins

# Kernel time is left out: on an emulated machine it would drown the workloads.
record() {
	dcprof record --backend "$BACKEND" -e cpu-clock:u -F 999 -- "$@"
}

# Sets $ALPHA and $OMEGA to the samples in each function, and leaves the report in report.json.
count_twins() {
	dcprof report -l --format json >report.json
	ALPHA=$(samples_in alpha) OMEGA=$(samples_in omega)
}

samples_in() {
	jq --arg name "$1" '[.events[0].rows[] | select(.symbol == $name).samples] | add // 0' report.json
}

assert_only_alpha() {
	count_twins
	assert_between "$ALPHA" 20 100000
	assert_equal "$OMEGA" 0
	assert_equal "$(jq -r '.events[0].rows[0] | "\(.image) \(.symbol)"' report.json)" "$1 alpha"
}

# assert_share PART OTHER_PART LOW HIGH
assert_share() {
	assert_between $((100 * $1 / ($1 + $2))) "$3" "$4"
}

@test "a program that deletes its own file is named, under its plain path" {
	[[ ${FILE_SYSTEM:-}-${DCPROF_TEST_BACKEND:-} != fuse-module ]] || skip "on FUSE a pin does not keep a deleted file"
	cp "$TWINS/plain/alpha" app
	record ./app 300 unlink
	assert [ ! -e app ]
	assert_only_alpha app
	run dcprof report --long-filenames
	assert_output --partial "$(pwd -P)/app"
	refute_output --partial 'app (deleted)'
}

@test "a file whose name really ends in ' (deleted)' keeps it" {
	cp "$TWINS/plain/alpha" 'app (deleted)'
	record './app (deleted)' 300
	assert_only_alpha 'app (deleted)'
}

@test "a program that is renamed over between two runs is two images" {
	cp "$TWINS/plain/alpha" app
	cp "$TWINS/plain/omega" new
	record sh -c './app 500; mv new app; ./app 500'
	count_twins
	assert_share "$ALPHA" "$OMEGA" 35 65
}

@test "a program that cp -p overwrites between two runs is two images" {
	cp "$TWINS/no-id/alpha" app
	cp "$TWINS/no-id/omega" new
	touch -r app new
	record sh -c './app 700; cp -p new app; ./app 700'
	count_twins
	assert_share "$ALPHA" "$OMEGA" 35 65
}

@test "overwriting the file after the recording changes no name, with or without a build id" {
	for form in plain no-id; do
		cp "$TWINS/$form/alpha" app
		record ./app 300
		cp "$TWINS/$form/omega" app
		assert_only_alpha app
		XDG_CACHE_HOME=$PWD/empty assert_only_alpha app
	done
}

@test "a program on a private mount is not taken for the one at its path outside" {
	needs_mounts
	mkdir box
	cp "$TWINS/plain/omega" box/app
	record unshare --mount sh -c 'mount -t tmpfs none box && cp "$1" box/app && box/app 300' sh \
		"$TWINS/plain/alpha"
	assert_only_alpha app
}

@test "a program in a chroot that is gone is named" {
	needs_root chroot
	mkdir -p jail/bin
	cp "$TWINS/static/alpha" jail/bin/true
	record chroot jail /bin/true 300
	rm -r jail
	assert_only_alpha true
}

@test "a program in a memfd is named" {
	record "$WORKLOADS/launch" memfd "$TWINS/plain/alpha" 300
	assert_only_alpha memfd:stowaway
}

@test "libraries that take turns at one address each get their own samples" {
	record "$WORKLOADS/launch" swap 500 "$TWINS"/library/{alpha,omega}
	count_twins
	assert_share "$ALPHA" "$OMEGA" 35 65
	run jq -r '.events[0].rows[] | select(.symbol | IN("alpha", "omega")) | .image == .symbol' report.json
	assert_output $'true\ntrue'
}

@test "one process and 1,000 short ones with equal CPU time get equal shares" {
	needs_root "a counter for each CPU"
	record "$WORKLOADS/launch" many 1000
	dcprof report -l --format json >report.json
	assert_share "$(samples_in in_one_process)" "$(samples_in in_many_processes)" 40 60
}

@test "a command's orphans are sampled, and a stranger is not" {
	in_background "$TWINS/plain/omega" 100000
	record "$WORKLOADS/launch" orphan "$TWINS/plain/alpha" 300
	assert_only_alpha alpha
}

@test "a mount can be unmounted soon after its program ends, while the recording goes on" {
	[[ ${DCPROF_GUEST:-} ]] || skip "it mounts outside a namespace, which only a guest may"
	mkdir disk
	mount -t tmpfs none disk
	cp "$TWINS/plain/alpha" disk/app
	start_recorder -a
	disk/app 300
	SECONDS=0
	wait_until umount disk 2>/dev/null
	assert_between $SECONDS 0 15
	kill -INT "$RECORDER"
	wait "$RECORDER"
	count_twins
	assert_between "$ALPHA" 20 100000
}
