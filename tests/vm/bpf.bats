#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# An older verifier refuses more. The bpf-ARCH-KERNEL suites have the rest of that back end.

load ../common

# Attaching rewrites the scheduler's code, which QEMU can get wrong while another CPU runs it.
setup() {
	enter_scratch
	echo 0 >/sys/devices/system/cpu/cpu1/online
}

teardown() {
	echo 1 >/sys/devices/system/cpu/cpu1/online
}

@test "this kernel's verifier accepts every BPF program" {
	DCPROF_BPF_LOG=1 dcprof record --backend bpf -e cpu-clock -F 199 --off-cpu -- "$WORKLOADS/split" 100 2>log ||
		{ tail -n 20 log && false; }
	assert_between "$(symbol_total samples seventy)" 1 100
}
