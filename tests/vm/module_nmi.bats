#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The path that real x86 counters take, with true NMIs from tests/kmod/dcprof_irqs.c.

load ../common
load module/common

# On a busy host, emulated NMIs at a shorter period would use up the module's budget of time.
export DRIVE_CYCLES=1 PERIOD=4000000 SAMPLES=400

setup_file() {
	load_module
	insmod "$DCPROF_IRQS_KO"
}

@test "NMIs: processes that ping-pong over pipes keep their program and whole stack" {
	[[ $DCPROF_GUEST != *-rt ]] || skip "PREEMPT_RT lets no interrupt read the stack of a task that has left the CPU"
	drive ping_pong deep_ping_pong
}

@test "NMIs: a long section with interrupts off keeps all its samples" {
	drive long_section_without_interrupts
}

@test "NMIs: whoever waits for the mmap lock is woken" {
	[[ $DCPROF_GUEST != *-rt ]] || skip "with PREEMPT_RT the module never takes that lock in an interrupt"
	drive writers_are_woken:0,4
}

@test "NMIs: no frame is named from the wrong file, task or program" {
	PERIOD=1000000 drive offsets:8,1 swapped_mappings:0,5 context_switches exec_window tasks_without_user_stack
}
