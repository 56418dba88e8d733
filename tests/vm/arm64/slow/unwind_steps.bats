#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The unwinder on arm64, against a shadow stack. Return addresses are signed if the CPU can do so.

load ../../../common
load ../../../unwind/steps
load ../../../unwind/parked

teardown() {
	end_started
}

@test "signal frames, the vDSO, lazy binding, odd frames and code without CFI, at every instruction" {
	START_FILE_INSTRUCTIONS=80 assert_steps_whole "$WORKLOADS/stacks" "$STEPPED_SHAPES" 0
}

@test "the same without frame pointers" {
	run -0 "$DCPROF_BUILD/unwind/single_step" "$WORKLOADS/stacks-nofp" in_handler,realigned,big_array 0
	refute_line --regexp ' after (spin|main|handler|.*_frame|big_array) '
}

@test "dcprof stack" {
	start "$WORKLOADS/parked-nofp" threads 2 30
	run -0 dcprof stack --no-lines "${pid:?}"
	assert_equal "$(grep -c ' nest+' <<<"$output")" 60
	refute_line --partial '[truncated]'
}
