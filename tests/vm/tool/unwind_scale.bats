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
