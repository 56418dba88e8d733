#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Tests of the tests. Each takes one protection out of a copy of the module, and sees that the case
# which guards it then fails, for the right reason. This runs on the host.

load ../../common

setup_file() {
	export COPY=$BATS_FILE_TMPDIR/copy
	mkdir "$COPY"
	cp -r "$TESTS"/../{include,scripts} "$COPY"
	mkdir "$COPY/tests"
	cp -r "$TESTS/kmod" "$COPY/tests"
	# The copy builds only the module.
	DCPROF_VM_BUILD=tool "$TESTS/../scripts/vm-run" --arch arm64 -- true
}

# The guests' kernels are in the user's cache, which the usual set-up would hide.
setup() {
	:
}

# without FILE SED-SCRIPT
without() {
	rm -rf "$COPY/kmod"
	cp -r "$TESTS/../kmod" "$COPY"
	sed -i "$2" "$COPY/kmod/$1"
	! cmp -s "$TESTS/../kmod/$1" "$COPY/kmod/$1" || fail "'$2' no longer matches in $1"
}

# fails_with PATTERN COMMAND [VM-OPTION]...: in COMMAND, the module is loaded and `drive` is on PATH.
fails_with() {
	cd "$WORKLOADS" || return
	DCPROF_VM_BUILD=module run ! "$COPY/scripts/vm-run" --kernel 6.12 --cpus 1 "${@:3}" -- \
		sh -c "export PATH=\$PWD:\$PATH; cd /tmp; insmod \$DCPROF_DEBUG_KO && $2"
	assert_output --regexp "$1"
}

@test "1: old registers resolved against the mappings that exec is making" {
	without finish.h 's/if (current->in_execve || .*) {/if (false) {/'
	fails_with 'expected !cookie_has_bytes' 'drive exec_window'
}

@test "1: the same after an exec that has failed" {
	without finish.h 's/if (current->in_execve || .*) {/if (current->in_execve) {/'
	fails_with 'expected !cookie_has_bytes' 'drive exec_that_fails_late'
}

@test "2: resolving late without proof" {
	without defer.c 's/file->f_mapping != READ_ONCE(page_folio(held->page)->mapping)/false/'
	fails_with 'expected DCPROF_PLACE_OFFSET\(leaf->place\) - offsets' 'drive swapped_mappings:5'
}

@test "2: remembering a mapping that has changed" {
	without compat/mm.h 's/READ_ONCE(mm->mm_lock_seq.sequence)/0/'
	fails_with 'expected DCPROF_PLACE_OFFSET\(leaf->place\) - offsets' 'CHURN=0 drive swapped_mappings'
}

@test "3: locks and references in an NMI" {
	without capture.c 's/limits |= DCPROF_IN_NMI;//'
	fails_with 'WARNING: .*dcprof' 'insmod $DCPROF_IRQS_KO && DRIVE_CYCLES=1 PERIOD=5000000 drive offsets' \
		--kernel debug
}

@test "4: an NMI that walks whichever memory is loaded" {
	without finish.h 's/!dcprof_arch_nmi_may_walk(regs, user)/false/'
	fails_with 'expected (depth_of|100 \* whole)' 'insmod $DCPROF_IRQS_KO && DRIVE_CYCLES=1 drive ping_pong'
}

@test "4: giving up on a task that has left the CPU" {
	without stage.c 's/in_kernel && finish_parked/false \&\& finish_parked/'
	fails_with 'expected 100 \* whole' 'insmod $DCPROF_IRQS_KO && DRIVE_CYCLES=1 drive deep_ping_pong'
}

@test "3: irq_work that takes all the time between interrupts" {
	without stage.h 's/ || dcprof_budget_is_resting(&cpu->budget)//'
	fails_with 'expected percent >= 10' 'PERIOD=70000 drive a_tenth_is_left:3' --kernel debug --icount
}

@test "3: counters that run on during the irq_work" {
	without own_time.h 's/pmu = READ_ONCE(cpu->pmu)/pmu = NULL/'
	WORKLOADS=$DCPROF_BUILD/arm64/workloads fails_with 'expected permille <= 530' \
		'DRIVE_CYCLES=1 PERIOD=100000 drive depth_costs_nothing' --arch arm64 --icount
}

@test "3: a timer that counts the walks" {
	without own_time.h 's/period + earlier + took/period + 0 * earlier/'
	fails_with 'expected permille <= 530' 'PERIOD=100000 drive depth_costs_nothing' --icount
}

@test "4: trusting the saved registers of a task that has none" {
	without finish.h 's/(current->flags & DCPROF_COMPAT_PF_NO_USER) || //'
	fails_with 'expected sample->nr_user == 0' 'drive tasks_without_user_stack'
}

@test "5: forgetting where in its file a mapping starts" {
	without resolve.c 's/offset = (u64)vma->vm_pgoff << PAGE_SHIFT/offset = 0/'
	fails_with 'expected DCPROF_PLACE_OFFSET\(leaf->place\) ==' 'drive offsets'
}

@test "6: taking the same size and mtime for the same bytes" {
	without cookies.c 's/return dcprof_watch_saw_change(cookie->watch)/return false/'
	fails_with 'expected .*DCPROF_IOC_OPEN, old' 'drive overwritten_with_old_mtime'
}

@test "7: freeing a recording whose counters still run" {
	without recording.c '/^\tdcprof_counters_stop(recording);/d'
	fails_with "the guest's kernel reported a fault" \
		'rmmod dcprof && ROUNDS=20 drive --here load_and_kill' --cpus 2
}

@test "7: unloading while another holds a watch" {
	without watch.c '/wait_var_event/d'
	fails_with "the guest's kernel reported a fault" 'rmmod dcprof && drive --here unload_beside_fanotify'
}

@test "8: trusting the reader's tail" {
	without ring.h 's/min(dcprof_ring_unread(ring), ring->size)/dcprof_ring_unread(ring)/'
	fails_with 'expected stats_of\(session->fd\).kept == kept' 'drive tiny_ring'
}

@test "9: pins without a cap" {
	without cookies.c 's/ || nr_pins >= DCPROF_MAX_PINS//'
	fails_with 'expected stats.pins <= info.max_pins' 'FILES=30000 LIMIT=3600 drive flood_of_files'
}

@test "10: a CPU that is missing after hotplug" {
	without counters.c 's/err = ring_err ?: start_counter/err = recording->running ? 0 : ring_err ?: start_counter/'
	fails_with 'expected last_named\(session, "first"\)' 'drive hotplug' --cpus 2
}
