#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof stack.

load ../common
load ../unwind/parked

teardown() {
	end_started
}

@test "every thread's stack is whole, and has the addresses that eu-stack finds" {
	start "$WORKLOADS/parked-nofp" threads 5 40
	wait_for_state "$pid" S
	run -0 --separate-stderr dcprof stack --no-lines "$pid"
	assert_equal "$(grep -c '^Thread ' <<<"$output")" 6
	assert_equal "$(grep -c ' nest+0x.* in parked-nofp$' <<<"$output")" 200
	refute_line --partial '[truncated]'
	assert_equal "$(awk '/^#/ { print $2 }' <<<"$output")" \
		"$(eu-stack -p "$pid" | awk '/^#/ { print $2 }')"
}

@test "frames have lines and inlined functions, and a thread's name stays text" {
	start "$WORKLOADS/parked-nofp" threads 1 1
	wait_for_state "$pid" S
	line=$(grep -n 'the tests look for' "$TESTS/workloads/parked.c" | cut -d: -f1)
	run -0 dcprof stack "$pid"
	# A newer glibc's pause() is four frames deep.
	assert_line --regexp "^#[1-4] +0x[0-9a-f]{16} sleep_inlined \(inlined\) at .*parked.c:$line\$"
	assert_line --regexp '^#[2-5] .* nest\+0x[0-9a-f]+ in parked-nofp at .*parked.c:[0-9]+$'
	assert_line --partial '(sleep\x1ber), sleeping:'
}

@test "a signal handler's trampoline has its own name" {
	start sh -c 'echo ready; exec "$0" own_restorer 60000' "$WORKLOADS/stacks-nofp"
	for _ in {1..50}; do
		run dcprof stack --no-lines "$pid"
		[[ $output != *' handler+'* ]] || break
		sleep 0.1
	done
	assert_line --partial ' restorer+0x0 in stacks-nofp'
}

@test "a stack of 20,000 frames is whole, and --max-frames marks what it cuts" {
	start "$WORKLOADS/parked-nofp" threads 1 20000
	assert_equal "$(dcprof stack --no-lines "$pid" | grep -c ' nest+')" 20000
	run -0 dcprof stack --no-lines -n 10 "$pid"
	assert_line --regexp '^#9 '
	refute_line --regexp '^#10 '
	assert_line --partial '[truncated]'
}

@test "ptrace gives the same stacks where process_vm_readv is refused" {
	start "$WORKLOADS/parked-nofp" threads 2 50
	wait_for_state "$pid" S
	run -0 "$WORKLOADS/sandbox" refuse-readv dcprof stack --no-lines "$pid"
	assert_equal "$(grep -c ' nest+' <<<"$output")" 100
	wait_for_state "$pid" S
	assert_output "$(dcprof stack --no-lines "$pid")"
}

@test "a program that was replaced after it started is named from the file that runs" {
	cp "$WORKLOADS/parked-nofp" app
	start ./app threads 1 1
	rm app
	cp "$WORKLOADS/split" app
	run -0 dcprof stack --no-lines "$pid"
	assert_line --regexp ' nest\+0x[0-9a-f]+ in app$'
}

@test "a thread's id will do, and the first thread may have exited" {
	start "$WORKLOADS/parked-nofp" leaderless
	wait_for_state "$pid" Z
	for task in /proc/"$pid"/task/*; do
		run -0 dcprof stack "${task##*/}"
		assert_line '[no stack] the thread has exited'
		assert_line --partial ' sleeper+0x'
	done
}

@test "a 32-bit process" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	gcc -m32 -O2 -pthread -idirafter /usr/include/x86_64-linux-gnu -o parked32 \
		"$TESTS/workloads/parked.c"
	./parked32 || (($? == 2)) || skip "this kernel runs no 32-bit programs"
	start ./parked32 threads 1 7
	wait_for_state "$pid" S
	run -0 dcprof stack "$pid"
	# A newer glibc makes this call without the vDSO.
	assert_line --regexp '__kernel_vsyscall\+0x|^#3 .* pause\+0x'
	assert_equal "$(grep -c ' nest+' <<<"$output")" 7
}

@test "a thread that cannot stop is read where it waits, and goes on afterwards" {
	start "$WORKLOADS/parked-nofp" vfork
	run -0 dcprof stack --no-lines "$pid"
	assert_line --partial ' blocked_in_vfork+0x'
	kill -KILL "$(pgrep -P "$pid")"
	wait "$pid"
}

@test "a stopped process stays stopped" {
	start "$WORKLOADS/parked-nofp" threads 1 1
	kill -STOP "$pid"
	wait_for_state "$pid" T
	run -0 dcprof stack --no-lines "$pid"
	assert_line --partial ' nest+0x'
	wait_for_state "$pid" T
	kill -CONT "$pid"
	wait_for_state "$pid" S
}

@test "no signal is lost or doubled, even if dcprof dies while it has the thread stopped" {
	start "$WORKLOADS/parked-nofp" signals
	receiver=$pid received=${log:?}
	start "$WORKLOADS/parked-nofp" send "$receiver"
	for _ in {1..40}; do
		dcprof stack --no-lines "$receiver" >/dev/null
		run -159 "$WORKLOADS/sandbox" kill-at-readv dcprof stack --no-lines "$receiver"
	done
	kill "$pid"
	wait "$pid"
	wait "$receiver"
	assert_equal "$(tail -n 1 "$received")" "$(tail -n 1 "$log")"
	assert_between "$(tail -n 1 "$log")" 1000 1e9
}

@test "a process that exits meanwhile gets a clear message, and its parent its status" {
	start "$WORKLOADS/parked-nofp" threads 1000 100
	dcprof stack --no-lines "$pid" >stacks 2>errors &
	inspector=$!
	# A tracer thread shows that the walks have begun.
	tasks=()
	while ((${#tasks[@]} < 2)) && [[ ! -s stacks ]]; do
		tasks=(/proc/"$inspector"/task/*)
	done
	kill -KILL "$pid"
	wait "$inspector" || (($? == 1))
	wait "$pid" || (($? == 137))
	[[ $(grep -c ' sleeper+' stacks) != 1000 ]] || skip "the walks were over before the kill"
	assert_regex "$(<errors)" "process $pid.* exited before"
}

@test "no such process" {
	run -1 dcprof stack 2147483647
	assert_output --partial 'there is no such process'
}

@test "a process that is traced already" {
	"$DCPROF_BUILD/unwind/single_step" "$WORKLOADS/parked-nofp" threads 0 1 >traced 3>&- &
	tracer=$!
	started+=("$tracer")
	until [[ -s traced ]]; do sleep 0.02; done
	run -1 dcprof stack "$(pgrep -P "$tracer")"
	assert_output --partial "already traced by single_step (pid $tracer)"
}

@test "another user's process" {
	local as_nobody=() tool=dcprof
	if ((EUID == 0)); then
		# Through a descriptor, since that user may not reach the build folder.
		as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups) tool=/proc/self/fd/9
		start "$WORKLOADS/parked-nofp" threads 0 1
	else
		pid=1
		[[ ! -O /proc/1 ]] || skip "there is no other user's process"
	fi
	run -1 "${as_nobody[@]}" "$tool" stack "$pid" 9<"$DCPROF_BUILD/bin/dcprof"
	assert_output --partial 'permission denied'
	assert_output --partial 'run as root'
}

@test "wrong usage" {
	for words in '' nginx '1 2' 0 99999999999 '-n 0 1'; do
		# shellcheck disable=SC2086 # Split on purpose.
		run -2 dcprof stack $words
	done
}
