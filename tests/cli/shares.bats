#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# With perf events, shares and totals are right where a sampler is easily misled.
# shellcheck disable=SC2154,SC2016 # The helpers set job.

load ../common
load ../live/live

teardown() {
	clean_up_live
}

record() {
	dcprof record --backend perf "$@"
}

# share PART WHOLE [EXPORT ARGUMENTS...]: in percent, of the stacks that match each pattern.
share() {
	echo $((1000 * $(stack_total "$1" --weight period "${@:3}") / $(stack_total "$2" --weight period "${@:3}")))e-1
}

blocked() {
	stack_total "$1" event:off-cpu --weight period "${@:2}"
}

@test "the default rate keeps step with no loop" {
	for microseconds in 1000 250 10000; do
		record -- "$WORKLOADS/phases" cycle $microseconds 1000
		assert_between "$(share ';tenth' 'tenth')" 7 13
	done
}

@test "an ordinary user's work weighs the same on one thread as on 128" {
	enter_public_folder
	cp "$WORKLOADS/phases" .
	as_user ./dcprof record --backend perf -- ./phases crowd 128 1500
	assert_between "$(share ';alone' ';alone|;together')" 47 53
}

@test "samples that a full ring loses are made up for by their neighbours" {
	enter_public_folder
	as_user ./dcprof record --backend perf --ring-size 1M -- sh -c 'echo $PPID >recorder; exec ./split-nofp 600' 3>&- &
	wait_for has_lines 1 recorder
	for _ in 1 2 3 4 5; do
		kill -STOP "$(<recorder)"
		sleep 0.08
		kill -CONT "$(<recorder)"
		sleep 0.02
	done
	wait $!
	assert_between "$(dcprof report --format json | jq .lost)" 200 1e6
	assert_between "$(stack_total '^split-nofp;' --weight period)" 550e6 650e6
}

@test "losses that may be other processes' are called an upper bound" {
	need_root
	run -0 record -e cpu-clock --ring-size 128K -- sh -c 'kill -STOP $PPID; "$0" 100; kill -CONT $PPID' "$WORKLOADS/split"
	assert_line --regexp 'samples, [0-9]+ lost \(an upper bound'
	run -0 record -e page-faults -c 1 --ring-size 128K -- sh -c 'kill -STOP $PPID; "$0" faults 100; kill -CONT $PPID' "$WORKLOADS/events"
	assert_line --regexp 'samples, [1-9][0-9]* lost, '
}

@test "a clock's period is never shorter than its timer's" {
	run -0 record -e cpu-clock -c 1000 --call-graph none --ring-size 4M -- "$WORKLOADS/split" 100
	assert_line --partial "sampling every 10000 ns"
	assert_equal "$(dcprof report -l --format json | jq '.events[0].rows[0] | .period >= .samples * 10000')" true
	perf record -q --no-bpf-event -e cpu-clock -c 1000 -o perf.data -- "$WORKLOADS/split" 20
	assert_equal "$(dcprof report -l --format json perf.data | jq '.events[0].rows[0] | .period / .samples')" 10000
}

# bats test_tags=whole_system
@test "a tracepoint is sampled at every hit" {
	needs_guest
	[[ -d /sys/kernel/tracing/events ]] || mount -t tracefs none /sys/kernel/tracing
	record -e syscalls:sys_enter_madvise -- "$WORKLOADS/events" faults 105
	assert_equal "$(dcprof report --format json | jq .samples)" 105
}

@test "--off-cpu has the threads that were blocked before it began, also while it records" {
	need_root
	"$WORKLOADS/phases-nofp" stuck 60000 >said 3>&- &
	STARTED+=($!)
	wait_for has_lines 1 said
	in_background dcprof record --off-cpu -p $! -o live.data
	has_waited() { (($(blocked take_lock live.data 2>/dev/null) > 1000000000)); }
	wait_for has_waited
	kill -INT "$job"

	record --off-cpu -p "${STARTED[0]}" --duration 1
	assert_between "$(blocked ';start_thread;take_lock;.*futex.*_\[k\]')" 0.95e9 1.5e9
	assert_between "$(blocked ';_start;.*;main;hold_lock;.*nanosleep')" 0.95e9 1.5e9
}

@test "a wait whose sample is lost keeps its length" {
	need_root
	record --off-cpu --ring-size 128K -- sh -c 'kill -STOP $PPID; "$0" switch 50 300; kill -CONT $PPID' "$WORKLOADS/phases"
	# One thread sleeps, and the other waits for it.
	assert_between "$(blocked '^phases;')" 0.6e9 1.2e9
	assert_between "$(blocked '^phases;\[truncated\]')" 0.6e9 1.2e9
}

@test "after context switches were lost the report says so, and waits are found again" {
	need_root
	record --off-cpu --call-graph none -- sh -c 'kill -STOP $PPID; "$0" switch 40000 0; "$0" stuck 2000 >said &
		while [ ! -s said ]; do sleep 0.1; done; kill -CONT $PPID; wait' "$WORKLOADS/phases"
	run -0 dcprof report
	assert_output --partial "some blocked time is missing"
	assert_between "$(blocked '^phases;')" 2e9 6e9
}
