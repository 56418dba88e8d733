#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The device: rights, arguments, rings, counters, and loading and unloading.

load ../common
load module/common

@test "a process without CAP_SYS_ADMIN can do nothing with the descriptor" {
	drive rights
	assert_equal "$(stat -c %a /dev/dcprof)" 600
}

@test "bad arguments, configurations and mappings are refused" {
	drive argument_sizes bad_configurations bad_mappings
}

@test "a tiny ring holds whole records, and every loss is counted" {
	drive tiny_ring:0,2
}

@test "poll waits for the watermark" {
	drive watermark
}

@test "a sample says who ran" {
	drive identity:0,2
}

@test "filters keep a process, its tree, or a command with its orphans and without its siblings" {
	drive filters configuration_without_ids
}

@test "filters keep several trees with their orphans, some threads, or a user" {
	drive trees reused_id threads users
}

@test "a CPU that comes online is sampled" {
	drive hotplug
}

@test "throttling is marked and counted" {
	local limit=/proc/sys/kernel/perf_event_max_sample_rate before
	before=$(<$limit)
	echo 500 >$limit
	run drive throttling
	echo "$before" >$limit
	assert_success
}

@test "after SIGKILL of a reader, the module unloads" {
	local line
	mkfifo ready
	"$WORKLOADS/drive" --here record_for_ever >ready &
	read -r line <ready
	assert_equal "$line" recording
	run ! rmmod dcprof
	kill -KILL $!
	wait $! || true
	unload_module
	load_module
}

@test "unloading waits for a fanotify listener that holds one of the module's watches" {
	[[ -d /proc/sys/fs/fanotify ]] || skip "this kernel has no fanotify"
	unload_module
	drive --here unload_beside_fanotify
	load_module
}

@test "the manual's reader works, built for 64 and for 32 bits" {
	local reader
	cp "$WORKLOADS/split" .
	for reader in reader reader32; do
		./split 100000 &
		run "$WORKLOADS/$reader" 500
		kill $!
		assert_success
		assert_line --regexp "^split $PWD/split\+0x[0-9a-f]+$"
		assert_line --regexp '^([1-9][0-9]*) taken, \1 kept$'
	done
}
