#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A compiler's stacks through the module, from a cold cache: first by copies, then by rows.

load ../../common
load ../../unwind/programs

teardown() {
	rmmod dcprof
}

@test "g++: 99% of stacks are whole, and a sample takes few bytes" {
	insmod "$DCPROF_KO"
	DCPROF_CACHE_DIR=$PWD/cache dcprof record --backend module -e cpu-clock:u -F 999 -- \
		sh -c "$(gxx_job 1)"
	assert_stacks_whole 30
}

# assert_whole_from_cold COMMAND: at the default rate. Stacks that were shed count as cut.
assert_whole_from_cold() {
	insmod "$DCPROF_KO"
	DCPROF_CACHE_DIR=$PWD/cache dcprof record --backend module -- sh -c "$1"
	dcprof report --format json >report.json
	note "$(jq -c '{samples, lost, truncated_by_cause}' report.json)"
	assert_between "$(jq '100 * (.samples - .truncated) / (.samples + .lost)' report.json)" 99 100
}

@test "with nothing cached, 99% of the stacks of a recursion of 200 frames are whole" {
	assert_whole_from_cold "$WORKLOADS/stacks-nofp deep 3000"
}

@test "with nothing cached, 99% of python3's stacks are whole" {
	assert_whole_from_cold "$(python_job 10)"
}

@test "with nothing cached, copies lead from Go's system stack to the goroutine" {
	assert_whole_from_cold "$WORKLOADS/go-garbage"
}
