# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the slow tests of the module. On the debug kernels, each file ends with a scan for leaks.
# $DCPROF_SLOW_PERCENT scales their numbers of rounds.

load ../../common
load ../module/common

export LIMIT=3600
[[ $DCPROF_GUEST != arm64-* ]] || export DRIVE_CYCLES=1

scaled() {
	echo $(($1 * ${DCPROF_SLOW_PERCENT:-100} / 100))
}

only_on_debug_kernels() {
	[[ $DCPROF_GUEST == *-debug ]] || skip "only the debug kernels inject faults"
}

# What the module's static lists hold shows only once it is unloaded. kmemleak reports an object at
# its second scan, and no sooner than five seconds after it was made.
teardown_file() {
	local control=/sys/kernel/debug/kmemleak leaks
	[[ ! -d /sys/module/dcprof ]] || unload_module || return
	[[ -e $control ]] || return 0
	sleep 5
	echo scan >$control
	echo scan >$control
	leaks=$(<$control)
	echo clear >$control
	[[ ! $leaks ]] || fail "$leaks"
}
