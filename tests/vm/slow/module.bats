#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The module under load, under random calls, and loaded and killed over and over.

load common

@test "1,000 rounds of load, record, SIGKILL and unload, with hotplug and several readers" {
	unload_module
	ROUNDS=$(scaled 1000) drive --here load_and_kill
	load_module
}

@test "storms of fork, exec, mmap and rename: taken is kept plus lost" {
	ROUNDS=$(scaled 200) drive storms:0,7
}

@test "a stopped reader and 100,000 deleted files: the caps hold, and the space comes back" {
	[[ $DCPROF_GUEST == amd64-6.12 ]] || skip "one kernel is enough for so long a test"
	FILES=100000 drive flood_of_files
}

@test "100,000 short processes get their share, with nothing lost" {
	[[ $DCPROF_GUEST == amd64-6.12 ]] || skip "one kernel is enough for so long a test"
	PROCESSES=100000 drive flood_of_processes
}

@test "70/30 reads 70/30 at several rates, before and after hotplug, and the kernel's limit stays" {
	local limit=/proc/sys/kernel/perf_event_max_sample_rate before rate
	before=$(<$limit)
	for rate in 500 1999 4000; do
		RATE=$rate drive shares hotplug
	done
	assert_equal "$(<$limit)" "$before"
}

@test "random calls from 64- and 32-bit processes, on stacks of nonsense" {
	shake_all "$((5000 + $(scaled 20000)))"
}
