#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Cookies: their names, the bytes that they open, and their pins.

load ../common
load module/common

@test "lookup keeps the contract of lookup_dcookie" {
	drive lookup_contract
}

@test "a cookie opens the bytes that ran: renamed over, memfd, containers" {
	drive replaced_files:0,1 same_path_in_two_containers
}

@test "a cookie opens the bytes that ran: overlayfs after a copy-up" {
	modprobe overlay
	drive overlay_copy_up:0,1
}

@test "an overwritten file gives ESTALE, and gets a new cookie" {
	drive overwritten_file:0,1 overwritten_with_old_mtime:0,1
}

@test "a file that is renamed right after its first sample is not taken for changed" {
	[[ $DCPROF_GUEST != *-rt ]] || skip "it starves the worker, from which PREEMPT_RT gets every cookie"
	drive renamed_before_watched
}

@test "a file that a JIT keeps writing is generated code, and makes no flood of cookies" {
	drive generated_code_in_files:0,1
}

@test "a pin does not keep the file's locks" {
	drive pin_holds_no_lock
}

@test "umount works soon after the last sample, while recording goes on" {
	drive umount_after_idle
}

@test "a pin on the root mount, which is in nobody's way, stays longer" {
	drive pin_on_root_mount_stays
}

@test "a stalled reader's pins go too, and are counted" {
	drive stalled_reader
}

@test "a cookie lasts until its last reader lets go" {
	drive several_readers
}

@test "another module can register, get a cookie and unregister" {
	local cookie
	mkdir disk
	mount -t tmpfs disk disk
	touch disk/file
	run ! insmod "$DCPROF_TEST_KO" "path=$PWD/disk"
	insmod "$DCPROF_TEST_KO" "path=$PWD/disk/file"
	cookie=$(</sys/module/dcprof_test/parameters/cookie)
	COOKIE=$cookie run "$WORKLOADS/drive" --here print_cookie
	assert_output "$PWD/disk/file"
	run ! umount disk
	rmmod dcprof_test
	umount disk
	COOKIE=$cookie run ! "$WORKLOADS/drive" --here print_cookie
}
