#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The module on hardware counters, which QEMU emulates on arm64.

load ../../common
load ../module/common

export DRIVE_CYCLES=1

@test "cycles: a 70/30 workload reads 70/30" {
	drive shares
}

@test "equal work at depth 2,000 and at depth 1 reads 50/50, on cycles and on the timer" {
	export PERIOD=100000 SAMPLES=1000
	drive depth_costs_nothing
	unset DRIVE_CYCLES
	drive depth_costs_nothing
	USER_ONLY=1 drive depth_costs_nothing
}

@test "cycles: more events than counters are refused, not multiplexed" {
	drive too_many_counters
}

@test "cycles: an event may name its PMU, though older drivers refuse that" {
	PMU_TYPE=$(cat /sys/bus/event_source/devices/armv8*/type) drive event_that_names_its_pmu
}

@test "no interrupt takes long, and a timer that comes late weighs more" {
	insmod "$DCPROF_IRQS_KO"
	LIMIT=60 drive longest_interrupt
	env -u DRIVE_CYCLES "$WORKLOADS/drive" late_timer
}

@test "cycles and the timer share a ring" {
	drive tiny_ring:0,2
}

@test "cycles: files and offsets, by mapping and by page" {
	drive offsets:8,1 swapped_mappings:5 exec_window
}

@test "cycles: kernel chains, frame pointers, rows and stack copies" {
	drive kernel_chain:0,2 frame_pointers forged_stacks rows_walk stack_copy:0,1
}
