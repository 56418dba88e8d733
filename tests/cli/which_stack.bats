#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Recorded stacks of known shape. The guests' suites link to this file: the host records with BPF
# and perf events, amd64 guests with the module and BPF, and arm64 guests with all three.

load "$(dirname "$(realpath "$BATS_TEST_FILENAME")")/../common"

# What libc puts around main, and around a signal handler. Its names depend on its debug file.
START='_start;__libc_start_main[^;]*;[^;]+;main'
LIBC='(;[^;]+){1,4}'

setup_file() {
	enter_scratch
	local shapes=deep,in_handler,first_instruction,own_restorer,in_vdso,through_plt,in_kernel
	shapes+=,realigned,in_thread,in_clone,no_cfi,jit,decoy,jit_decoy,bare_leaf,in_coroutine
	shapes+=,inexpressible,secret,deeper,big_array,alternate_stack
	case ${DCPROF_GUEST:-} in
	'') BACKENDS='bpf perf' ;;
	arm64-*) BACKENDS='module bpf perf' ;;
	*) BACKENDS='module bpf' ;;
	esac
	((EUID == 0)) || BACKENDS=perf
	export BACKENDS
	if [[ ${DCPROF_GUEST:-} ]]; then
		insmod "$DCPROF_KO"
		# Leaves libc's rows in the cache. The last shapes need them uploaded by their turn.
		dcprof record --backend module -e cpu-clock -F 199 -- "$WORKLOADS/stacks-nofp" deep 300
	fi

	for backend in $BACKENDS; do
		dcprof record --backend "$backend" -e cpu-clock -F 499 -o "$backend.data" -- sh -c '
			"$0/stacks-nofp" "$1" 150 && "$0/go-dwarf" && "$0/go-stripped" && "$0/go-garbage"' \
			"$WORKLOADS" "$shapes"
		dcprof report "$backend.data" --format json | jq '.truncated_by_cause | .trimmed + .time_limit + 0' >"$backend.shed"
		dcprof export "$backend.data" --format folded |
			sed -E 's/;[^;]*_\[i\]//g' >"$backend.folded"
	done
}

teardown_file() {
	[[ -z ${DCPROF_GUEST:-} ]] || rmmod dcprof
}

# assert_stacks THREAD SOME ALL [BACKEND]...
# The thread has user stacks that match SOME, and each of those matches ALL as a whole.
assert_stacks() {
	local backend stacks wrong
	for backend in ${4:-$BACKENDS}; do
		stacks=$(sed -nE "/^${1:0:15};/ { s/^[^;]*;//; s/(;[^;]*_\[k\])* [0-9]+\$//; p }" \
			"$BATS_FILE_TMPDIR/$backend.folded" | grep -E "$2") ||
			fail "$backend: no stack of $1 matches $2" || return
		# A busy machine makes the recorder shed a few stacks. It marks and counts those.
		if (($(<"$BATS_FILE_TMPDIR/$backend.shed") > 0)) && grep -qxE "$3" <<<"$stacks"; then
			stacks=$(grep -xE "$3|[^[].*" <<<"$stacks")
		fi
		! wrong=$(grep -vxE "$3" <<<"$stacks") || fail "$backend: $1 has: ${wrong:0:2000}" || return
	done
}

# assert_spins_below SHAPE CALLERS
assert_spins_below() {
	assert_stacks "$1" ';spin$' "$START;$1;${2:+$2;}spin"
}

# assert_beyond_copy SHAPE CALLERS KEPT: whole in the kernel; perf events keep what the copy has.
assert_beyond_copy() {
	[[ $BACKENDS != *module* ]] || assert_stacks "$1" ';spin$' "$START;$1$2;spin" module
	[[ $BACKENDS != *bpf* ]] || assert_stacks "$1" ';spin$' "$START;$1$2;spin" bpf
	[[ $BACKENDS != *perf* ]] || assert_stacks "$1" ';spin$' "\[truncated\]$3;spin" perf
}

@test "200 frames of 256 bytes reach _start" {
	assert_spins_below deep '(descend;){199}descend'
}

@test "1,000 frames, or a 128 KiB array, are whole with the module and BPF, and marked beyond a copy" {
	assert_beyond_copy deeper '(;descend){1000}' '(;descend){200,250}'
	assert_beyond_copy big_array '' '(;main)?;big_array' # arm64 saves its caller below the array.
}

@test "a signal handler leads through to main" {
	assert_stacks in_handler ';spin$' "$START;in_handler$LIBC;handler;spin"
	assert_beyond_copy alternate_stack "$LIBC;handler" "$LIBC;handler"
}

@test "a signal at a function's first instruction names that function" {
	assert_spins_below first_instruction 'traps_at_once;[^;]+;trap_handler'
}

@test "a handler's trampoline has its own name, not that of the code before it" {
	assert_stacks own_restorer ';spin$' "$START;own_restorer$LIBC;restorer;handler;spin"
	for backend in $BACKENDS; do
		dcprof record --backend "$backend" -e cpu-clock -F 499 --call-graph fp -- \
			"$WORKLOADS/stacks" own_restorer 150
		run -0 dcprof export --format folded
		assert_line --regexp ';restorer;handler;(.*;)?spin'
		refute_line --partial before_restorer
	done
}

@test "the vDSO and PLT stubs have their callers" {
	assert_stacks in_vdso 'clock_gettime[^;]*;(\[vdso\]|__vdso_|__kernel_)' \
		"$START;(in_vdso|in_vdso;time_is_up)$LIBC"
	# Some processors never take the timer's interrupt in a stub; which_name.bats forces a sample there.
	assert_stacks through_plt ';through_plt;(strlen@plt|__strlen[^;]*|libc\.so[^;]*)$' "$START;through_plt;[^;]+"
}

@test "realigned and dynamically sized frames, and a rule that no row can hold" {
	assert_spins_below realigned 'needs_frame_pointer;realigned_frame;dynamic_frame'
	assert_spins_below inexpressible odd_rule
}

@test "kernel frames lie on the user frames that led to them" {
	[[ -n ${DCPROF_GUEST:-} ]] || ((EUID == 0)) || skip "only root may sample the kernel"
	for backend in $BACKENDS; do
		run -0 grep ';vfs_read_\[k\]' "$BATS_FILE_TMPDIR/$backend.folded"
		assert_line --regexp "^in_kernel;$START;in_kernel;[^;]*read[^;]*(;[^;]*syscall_cancel[^;]*)*(;[^;]*_\[k\])+ [0-9]+\$"
	done
	assert_stacks in_clone ';in_clone;.*pthread_create' "$START;in_clone(;[^;]+)+"
}

@test "a thread's stack ends where it began" {
	assert_stacks in_thread ';spin$' '[^[][^;]*;[^;]+;thread_start;spin'
}

@test "code without CFI is walked by its instructions, and generated code by its frame pointer" {
	assert_spins_below no_cfi without_cfi
	assert_spins_below decoy false_frame_pointer
	# On arm64 a frame record does not give sp, so a caller that keeps none is the last frame.
	[[ ${DCPROF_GUEST:-} == arm64-* ]] || assert_spins_below jit '[^;]+'
}

@test "a leaf without CFI has its caller, even one that keeps its CFA in a scratch register" {
	assert_stacks bare_leaf 'bare_leaf;leaf_without_cfi$' "$START;bare_leaf;leaf_without_cfi"
	assert_stacks bare_leaf 'scratch;leaf_without_cfi$' "$START;bare_leaf;cfa_in_scratch;leaf_without_cfi"
	assert_stacks bare_leaf ';leaf_without_cfi$' "$START;bare_leaf(;cfa_in_scratch)?;leaf_without_cfi"
}

@test "a coroutine's stack is whole at its own entry" {
	assert_stacks in_coroutine ';spin$' '[^[;][^;]*;coroutine;spin'
}

@test "Go is whole and named, stripped or not" {
	local whole='runtime.goexit[^;]*;runtime.main;main.main(;main.descend){20};main.spin'
	assert_stacks go-dwarf ';main.spin$' "$whole"
	assert_stacks go-stripped ';main.spin$' "$whole"
}

@test "where Go switches stacks, the walk reaches the goroutine" {
	local backend root
	for backend in $BACKENDS; do
		root='runtime.goexit[^;]*(;[^;]*gowrap1)?;runtime.gcBgMarkWorker'
		# Before 1.21, Go leaves perf events no way back on arm64.
		[[ $backend:${DCPROF_GUEST:-} != perf:arm64-* ]] || root='\[truncated\]'
		if [[ $backend:${DCPROF_GUEST:-} == @(bpf|module):arm64-* ]]; then
			# So it is with the copies that are made until the file has its rows.
			assert_stacks go-garbage "^$root;runtime.systemstack" '.*' "$backend"
			root="($root|\[truncated\])"
		fi
		assert_stacks go-garbage ';runtime.systemstack[^;]*;runtime.gcBgMarkWorker' \
			"$root;runtime.systemstack[^;]*;runtime.gcBgMarkWorker.func.*" "$backend"
	done
}

@test "no frame is invented" {
	assert_stacks jit_decoy ';spin$' '\[truncated\];\[jit[^;]*;spin'
	run -1 grep -E 'never_called|before_the_trap' "$BATS_FILE_TMPDIR"/*.folded
}

@test "what was on the stack is not in the recording" {
	assert_spins_below secret ''
	command -v zstd >/dev/null || skip "this guest has no zstd"
	for backend in $BACKENDS; do
		recording=$BATS_FILE_TMPDIR/$backend.data
		# shellcheck disable=SC2013 # They are numbers.
		for at in $(LC_ALL=C grep -obaF $'\x28\xb5\x2f\xfd' "$recording" | cut -d: -f1); do
			# It stops, with an error, at the next chunk's header.
			tail -c +$((at + 1)) "$recording" | zstd -dc 2>/dev/null || true
		done >contents
		run -0 grep -aq first_instruction contents
		run -1 grep -aq password contents "$recording"
	done
}

# user_stacks [INPUT]: those of last_call's samples in the kernel, from main on, without counts.
# An interrupt from user mode does not count, since it may come at any instruction.
user_stacks() {
	dcprof export --format folded "$@" | grep -vE '[^]];(asm_sysvec_|asm_common_interrupt|el0t_64_irq)' |
		sed -nE 's/(;[^;]*_\[k\])+ [0-9]+$//p' |
		grep -E 'ends_in|bystander|faults_at' | sed -E "s/^last_call;$START/main/" | sort -u
}

@test "a system call that ends a function has that function's name and callers" {
	[[ -n ${DCPROF_GUEST:-} ]] || ((EUID == 0)) || skip "only root may sample the kernel"
	for backend in $BACKENDS; do
		# An emulated kernel takes seconds to load BPF programs.
		[[ $backend != bpf || ! ${DCPROF_GUEST:-} || ${DCPROF_TEST_BACKEND:-} == bpf ]] || continue
		dcprof record --backend "$backend" -e cpu-clock -F 199 -- "$WORKLOADS/last_call" read
		assert_equal "$(user_stacks)" 'main;ends_in_call'
		dcprof record --backend "$backend" -e cpu-clock -F 199 --call-graph fp -- "$WORKLOADS/last_call" read
		assert_equal "$(user_stacks | sed 's/.*;//' | sort -u)" ends_in_call
		# The same bytes lie before a fault at the next function's first instruction.
		dcprof record --backend "$backend" -e cpu-clock -F 199 -- "$WORKLOADS/last_call" fault
		assert_equal "$(user_stacks)" 'main;faults_at_once'
	done
}

@test "so it has in a perf.data, while it waits, and in dcprof stack" {
	[[ -z ${DCPROF_GUEST:-} ]] || skip "it needs no module"
	((EUID == 0)) || skip "only root may sample the kernel"
	perf record -q -N --no-bpf-event -e cpu-clock -F 199 --call-graph dwarf -- "$WORKLOADS/last_call" read
	assert_equal "$(user_stacks perf.data)" 'main;ends_in_call'
	for backend in $BACKENDS; do
		dcprof record --backend "$backend" --off-cpu --duration 1 -- "$WORKLOADS/last_call" wait
		assert_equal "$(user_stacks --event off-cpu)" 'main;ends_in_call'
	done

	load ../unwind/parked
	start "$WORKLOADS/last_call" wait
	# shellcheck disable=SC2154 # `start` sets it.
	wait_for_state "$pid" S
	run dcprof stack --no-lines "$pid"
	end_started
	assert_line -n 1 --regexp '^#0 .* ends_in_call\+'
	assert_line -n 2 --regexp '^#1 .* main\+'
}

@test "a thread that was already blocked has its whole stack, though its frame pointer is not known" {
	[[ -z ${DCPROF_GUEST:-} && $(uname -m) == x86_64 ]] || skip "it is for perf events on x86-64"
	((EUID == 0)) || skip "only root may sample the kernel"
	load ../unwind/parked
	local shape
	for shape in plain arguments in_switch dynamic; do
		start "$WORKLOADS/blocked" $shape
		wait_for_state "$pid" S
		run dcprof record --off-cpu -p "$pid" --duration 0.2
		end_started
		assert_success
		run -0 --separate-stderr dcprof export --format folded --event off-cpu --no-inline
		if [[ $shape == dynamic ]]; then
			assert_output --regexp '^blocked;\[truncated\];dynamic;pause_here[; ]'
		else
			assert_output --regexp "^blocked;$START;$shape;pause_here[; ]"
		fi
	done
}
