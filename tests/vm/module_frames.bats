#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# From addresses to files, and from registers to stacks, by each of the module's paths.

load ../common
load module/common

@test "no frame is named from the program that exec is loading" {
	drive exec_window:0,2 exec_that_fails_late
}

@test "no address is named from a file mapped there later" {
	drive swapped_mappings:0,5,7
	CHURN=0 drive swapped_mappings
}

@test "a sample never shows another task's files or stack" {
	drive context_switches:0,3 tasks_without_user_stack
}

@test "offsets are right by mapping and by page, and the two agree" {
	drive offsets:8,1
}

@test "frame pointers are followed to the stated depth" {
	drive frame_pointers:0,3 kernel_chain:0,2
}

@test "a forged stack ends the walk and names nothing" {
	drive forged_stacks:0,1
}

@test "uploaded rows are walked in the module" {
	drive rows_walk:0,3 anonymous_rows
}

@test "without rows, the stack is copied with its mappings" {
	drive stack_copy:0,1 copies_trimmed_before_samples_lost
}

@test "rows are validated and budgeted" {
	drive bad_rows
}

@test "an interpreter's list is walked, also in a fork and not after exec" {
	drive lists_are_walked:0,2 lists_pass_to_forks_and_end_at_exec
}

@test "cyclic and wild lists end, whatever the layout" {
	drive forged_lists layouts_of_noise bad_layouts
}

@test "a 32-bit process is walked, and its vDSO told apart" {
	drive process_of_32_bits
}
