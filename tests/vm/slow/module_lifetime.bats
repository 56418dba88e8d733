#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Loading, killing and unloading, over and over, and with allocations that fail.

load common

# The cases load the module themselves.
setup_file() {
	local injector
	for injector in /sys/kernel/debug/fail{slab,_page_alloc,_usercopy}; do
		[[ -d $injector ]] || continue
		echo 0 >"$injector/verbose"
		[[ ! -e $injector/ignore-gfp-wait ]] || echo 0 >"$injector/ignore-gfp-wait"
		[[ ! -e $injector/min-order ]] || echo 0 >"$injector/min-order"
	done
}

teardown() {
	[[ ! -d /sys/module/dcprof ]] || unload_module
}

@test "1,000 rounds of load, record, SIGKILL and unload, with hotplug and several readers" {
	ROUNDS=$(scaled 1000) drive --here load_and_kill
}

@test "loading survives a failure of each of its allocations" {
	only_on_debug_kernels
	drive --here faults_in_loading
}

@test "every call survives a failure of each of its allocations and copies" {
	only_on_debug_kernels
	insmod "$DCPROF_KO"
	drive faults_in_calls
}

@test "the workers survive failures of their allocations" {
	only_on_debug_kernels
	insmod "$DCPROF_KO"
	# Only in the kernel's threads, and there only below the module's code.
	local injector=/sys/kernel/debug/failslab start thread
	start=$(</sys/module/dcprof/sections/.text)
	echo "$start" >$injector/require-start
	printf '%#x\n' $((start + $(</sys/module/dcprof/coresize))) >$injector/require-end
	echo 32 >$injector/stacktrace-depth
	echo 1 >$injector/task-filter
	for thread in 2 $(pgrep -P 2); do
		echo 1 >"/proc/$thread/make-it-fail" || true
	done
	echo -1 >$injector/times
	echo 15 >$injector/probability
	LIMIT=300 run drive faults_in_workers
	echo 0 >$injector/probability
	assert_success
}
