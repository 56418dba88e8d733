# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests that drive the device directly. The module is loaded for the file, and must then unload.

# The build that has the debug parameter. The tool's tests load the one that users have.
# shellcheck disable=SC2120 # under-checkers gives parameters
load_module() {
	insmod "$DCPROF_DEBUG_KO" "$@"
}

setup_file() {
	load_module
}

# A mapping or an exiting process may hold the device for a moment longer.
unload_module() {
	local try
	for try in {1..200}; do
		rmmod dcprof 2>/dev/null && return
		sleep 0.1
	done
	echo "the module is still in use after $try tries" >&2
	return 1
}

# shake_all CALLS: random calls from each kind of caller, with several seeds and debug parameters.
shake_all() {
	local program seed parameters=/sys/module/dcprof/parameters
	echo 0 >$parameters/idle_ms
	echo 1000 >$parameters/stall_ms
	for program in "$WORKLOADS"/shake*; do
		for seed in 0 1 2 7; do
			echo "$seed" >$parameters/debug
			"$program" "$seed" "$1" || return
		done
	done
}

teardown_file() {
	[[ ! -d /sys/module/dcprof_irqs ]] || rmmod dcprof_irqs
	[[ ! -d /sys/module/dcprof_test ]] || rmmod dcprof_test
	[[ ! -d /sys/module/dcprof ]] || unload_module
}

# drive CASE[:DEBUG,...]...: see main.c. The module's debug parameter is a sum of 1 (no mmap lock),
# 2 (all by the irq_work), 4 (a slow worker) and 8 (compare the tiers).
drive() {
	"$WORKLOADS/drive" "$@"
}
