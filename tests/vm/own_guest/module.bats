#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Tests of the module that need a guest to themselves. This runs on the host.
#
# An emulated interrupt outlasts the shortest period, whatever its handler. So the highest rates are
# tested under --icount, where a guest runs an instruction a nanosecond.

load ../../common

# The guests' kernels are in the user's cache.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export DCPROF_CACHE_DIR=$PWD/cache
}

# in_guest COMMAND VM-OPTION...: in COMMAND, the module is loaded and `drive` is on PATH.
in_guest() {
	"$TESTS/../scripts/vm-run" "${@:2}" -- sh -c \
		"export PATH=\$DCPROF_BUILD/workloads:\$PATH; cd /tmp; insmod \$DCPROF_DEBUG_KO && $1 && rmmod dcprof"
}

with_nmis='insmod $DCPROF_IRQS_KO && DRIVE_CYCLES=1'

@test "a locked-down kernel gives no kernel addresses" {
	in_guest 'mount -t securityfs security /sys/kernel/security &&
		echo confidentiality >/sys/kernel/security/lockdown && drive locked_down:0,2' --kernel 6.12
}

@test "under lockdown, time in the kernel is not charged to the program" {
	"$TESTS/../scripts/vm-run" --kernel 6.12 --share "$PWD" -- sh -c \
		'insmod $DCPROF_KO && mount -t securityfs security /sys/kernel/security &&
		echo confidentiality >/sys/kernel/security/lockdown && dcprof record -F 499 -- dd if=/dev/zero of=/dev/null bs=1M count=2000'
	assert_between "$(dcprof report --format json | jq '100 * .unnamed_by_cause.kernel_symbols_hidden / .samples')" 80 100
	assert grep -q '^dd;.*read;\[unknown\] ' <(dcprof export --format folded --no-inline)
}

@test "a recording that is moved to a machine with another kernel keeps its kernel's names" {
	"$TESTS/../scripts/vm-run" --kernel 6.1 --share "$PWD" -- sh -c \
		'insmod $DCPROF_KO && dcprof record -F 499 -- dd if=/dev/zero of=/dev/null bs=1M count=2000'
	assert grep -q '^dd;.*;ksys_read_\[k\];vfs_read_\[k\];read_zero_\[k\]' <(dcprof export --format folded)
}

@test "deep walks at the highest rate leave the program some time" {
	in_guest 'drive walks_leave_time:0,2' --kernel 6.12 --icount
}

@test "equal work at depth 2,000 and at depth 1 reads 50/50 on x86-64" {
	in_guest 'export PERIOD=100000; drive depth_costs_nothing && USER_ONLY=1 drive depth_costs_nothing' \
		--kernel 6.12 --icount
}

@test "interrupts that are slow in themselves leave the program some time" {
	# Under KASAN the timer alone leaves under a tenth at some shorter periods, such as 55,000.
	in_guest 'PERIOD=70000 drive a_tenth_is_left:3' --kernel debug --icount
	in_guest 'PERIOD=10000 drive a_tenth_is_left:0,3' --kernel 6.12 --icount
	in_guest 'DRIVE_CYCLES=1 PERIOD=10000 drive a_tenth_is_left' --arch arm64 --kernel 6.12 --icount
}

@test "storms at the highest rate, on the timer" {
	in_guest 'PERIOD=10000 ROUNDS=20 drive storms:0,2' --kernel 6.12 --icount
}

@test "storms at the highest rate, in NMI context" {
	in_guest "$with_nmis NMI=1 PERIOD=10000 ROUNDS=20 drive storms:0,4" --kernel 6.12 --icount
}

# KASAN makes an NMI outlast the shortest period.
@test "storms at a tenth of the highest rate, in NMI context and under the kernel's checkers" {
	in_guest 'DRIVE_CYCLES=1 NMI=1 PERIOD=100000 ROUNDS=5 drive storms' \
		--arch arm64 --kernel debug --icount
}

@test "on x86-64 no interrupt takes long, and a timer that comes late weighs more" {
	in_guest "drive longest_interrupt:0,1 && $with_nmis drive longest_interrupt &&
		drive late_timer" --kernel 6.12 --icount
}
