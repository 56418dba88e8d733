#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The perf back end: whom it samples, what it loses, and what it does for an ordinary user.
# shellcheck disable=SC2154,SC2016 # The helpers set pid and job.

load ../common
load ../live/live

teardown() {
	clean_up_live
}

record() {
	dcprof record --backend perf "$@"
}

json() {
	dcprof report --format json | jq "$1"
}

# Enough room that a busy machine loses none of a burst of page faults.
EXACT=(-e page-faults:u --call-graph none --ring-size 2M)

@test "a fixed period is kept to" {
	record "${EXACT[@]}" -c 10 -- taskset -c 0 "$WORKLOADS/events" faults 20000
	# With the rights for whole CPUs, other processes' faults move the same counter on.
	assert_between "$(symbol_total samples touch_pages)" 1900 2100
}

@test "a command's orphans are sampled, and strangers are not" {
	"$WORKLOADS/split" 60000 3>&- &
	STARTED+=($!)
	record -- "$WORKLOADS/events" orphan 200
	assert_between "$(symbol_total percent orphaned)" 80 100
	assert_equal "$(symbol_total samples seventy)" 0
	assert_equal "$(stack_total '^dcprof;')" 0
}

@test "-p takes a running process with its threads and new children" {
	start_threads 1000
	in_background dcprof record --backend perf "${EXACT[@]}" -c 1 -p "$pid"
	let_threads_go
	wait "$job"
	assert_between "$(symbol_total samples touch_pages)" 7000 7002 # A new child also faults on code and stack.
}

# bats test_tags=whole_system
@test "-a names a process that was already running, with whole stacks" {
	needs_guest
	"$WORKLOADS/split-nofp" 60000 3>&- &
	STARTED+=($!)
	record -a -F 1000 -- "$WORKLOADS/events" orphan 200
	assert_between "$(stack_total '^split-nofp;_start;.*;main;seventy')" 10 1e6
}

@test "a stopped reader loses an exact number of samples" {
	record -e page-faults:u -c 1 --call-graph none --ring-size 4K -- \
		sh -c 'kill -STOP $PPID; "$0" faults 20000; kill -CONT $PPID' "$WORKLOADS/events"
	dcprof count -b -e page-faults:u -- \
		sh -c 'kill -0 $PPID; "$0" faults 20000; kill -0 $PPID' "$WORKLOADS/events" >counts
	taken=$(csv_count counts page-faults:u)
	assert_between "$(json .lost_by_cause.ring_full)" 19000 "$taken"
	# Runs differ by a few faults, with the places of their stacks.
	assert_between "$(json '.lost + .samples')" $((taken - 25)) $((taken + 25))
}

@test "after mappings were lost they are read again, and no name is wrong" {
	record -F 1000 -- taskset -c 0 "$WORKLOADS/events" flood 30000 500
	assert_between "$(symbol_total samples after_flood)" 100 1000
	run -0 dcprof report
	assert_output --partial "records of mappings and processes lost"
}

@test "mappings are right beside a perf that asks for build ids" {
	need_root
	perf record -q --no-bpf-event -B --buildid-mmap -e dummy -o other.data -- \
		dcprof record --backend perf --call-graph none -- "$WORKLOADS/split" 200
	assert_between "$(symbol_total percent seventy)" 55 80
}

@test "--off-cpu gives blocked time by stack, and not the time spent waiting for a CPU" {
	need_root
	taskset -c 0 "$WORKLOADS/split" 60000 3>&- &
	STARTED+=($!)
	# A rate at which a build with a sanitizer keeps up too.
	record --off-cpu -F 499 -- taskset -c 0 "$WORKLOADS/events-nofp" block 200
	blocked() {
		stack_total ";_start;.*;main;$1" event:off-cpu --weight period
	}
	assert_between "$(blocked 'nap;')" 199e6 399e6
	assert_between "$(blocked 'doze;')" 399e6 599e6
	assert_between "$(blocked busy)" 0 50e6
	assert_between "$(event_total cpu-clock busy period)" 100e6 300e6
}

@test "a group is read together" {
	record -e '{page-faults,minor-faults}:u' -c 100 --call-graph none -- \
		taskset -c 0 "$WORKLOADS/events" faults 50000 2>said
	! grep -q "takes its own samples" said || skip "needs root or Linux 6.12"
	leader=$(event_total page-faults:u touch_pages period)
	assert_between "$leader" 45000 55000
	assert_between "$(event_total minor-faults:u touch_pages period)" $((leader - 1000)) $((leader + 1000))
	assert_between "$(json .samples)" 450 550
}

@test "precise sampling that the event lacks gives way only to P" {
	record -e cpu-clock:P -- "$WORKLOADS/split" 50
	assert_between "$(json .samples)" 50 1000
}

@test "a missing PMU is explained" {
	! dcprof count -e cycles -- true || skip "this machine has one"
	run -1 record -e cycles -- touch ran
	assert_output --partial "cannot sample cycles: this machine has no hardware counters"
	assert [ ! -e ran ]
}

@test "a sandbox that forbids perf events is explained, and doctor fails" {
	run -1 "$WORKLOADS/sandbox" refuse-perf dcprof record --backend perf -- true
	assert_output --partial "forbids perf_event_open; in a container, add --cap-add PERFMON"
	[[ ! -e /dev/dcprof ]] || skip "the module is loaded"
	run -1 "$WORKLOADS/sandbox" refuse-perf dcprof doctor
	assert_line --regexp '^LACK +perf events +none$'
	assert_line "dcprof record cannot work until a lack is mended."
}

@test "a time namespace does not disturb the order of records" {
	need_root
	for offset in 5000 -5; do
		unshare --time --fork --monotonic "$offset" \
			dcprof record --backend perf --call-graph none -- sh -c '"$0" 100; "$0" 100' "$WORKLOADS/split"
		assert_between "$(symbol_total percent seventy)" 55 80
	done
}

ordinary_user() {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
	enter_public_folder
}

@test "an ordinary user gets whole stacks in user mode, and is told what is missing" {
	ordinary_user
	run -0 as_user ./dcprof record -F 999 -- ./split-nofp 300
	assert_line --partial "user mode only: kernel.perf_event_paranoid is 2"
	assert_line --regexp 'CPU time .* used'
	assert_between "$(symbol_total percent seventy)" 60 80
	assert_between "$(stack_total ';_start;.*;main;(seventy|thirty)')" 200 400

	run -1 as_user ./dcprof record -a --duration 1
	assert_output --partial "sudo sysctl kernel.perf_event_paranoid=0"
	run -1 as_user ./dcprof record -e cpu-clock:k -- true
	assert_output --partial "cpu-clock:k needs kernel mode"
	run -1 as_user ./dcprof record --off-cpu -- true
	assert_output --partial "sudo sysctl kernel.perf_event_paranoid=1"
	run -1 as_user ./dcprof record -p 1
	assert_output --partial "process 1 is another user's"
}

@test "an ordinary user's -p follows threads that were already running" {
	ordinary_user
	EVENTS=./events start_threads 1000 as_user
	in_background as_user ./dcprof record "${EXACT[@]}" -c 1 -p "$pid"
	let_threads_go
	wait "$job"
	assert_between "$(symbol_total samples touch_pages)" 7000 7002 # A new child also faults on code and stack.
}

@test "without locked memory the window shrinks, and doctor gives the remedy" {
	ordinary_user
	run -0 as_user prlimit --memlock=0 ./dcprof record -- ./split-nofp 200
	assert_line --regexp 'copying .* of each stack, not 64.* KiB: the limit on locked memory'
	assert_between "$(stack_total ';_start;.*;main;seventy')" 50 1000
	run -0 as_user prlimit --memlock=0 ./dcprof doctor
	assert_line --regexp '^LACK +locked memory'
	assert_line --regexp '-> sudo prlimit --pid \$\$ --memlock=[0-9]+$'
	assert_line --regexp '^LACK +perf events +your own processes, in user mode only'
	assert_line --regexp '^LACK +kernel symbols'
}

@test "doctor finds root's rights in order" {
	need_root
	run -0 dcprof doctor
	assert_line --regexp '^ok +perf events +the whole system, in all modes'
	assert_line --regexp '^ok +locked memory .* for 64.* KiB of each stack'
	assert_line --regexp '^ok +kernel symbols'
	assert_line --regexp '^dcprof record works'
}

@test "the self-test passes, and fails when samples go missing" {
	run -0 dcprof doctor --self-test
	for topic in shares stacks accounting; do
		assert_line --regexp "^ok +perf events, cpu-clock +$topic "
	done
	ordinary_user
	run -1 as_user prlimit --memlock=0 sh -c './dcprof doctor --self-test & sleep 0.5
		kill -STOP $!; sleep 2; kill -CONT $!; wait $!'
	assert_line --regexp '^WRONG +perf events, cpu-clock +accounting'
}

# bats test_tags=whole_system
@test "where a warning would panic the kernel, no stack is copied" {
	needs_guest
	# Counts down with a stack pointer that is no multiple of 8.
	as --32 -o spin.o - <<<'.globl _start; _start: push $0; mov $1 << 26, %ecx; 1: loop 1b; mov $1, %eax; xor %ebx, %ebx; int $0x80'
	ld -m elf_i386 -o spin spin.o
	echo 1 >/proc/sys/kernel/panic_on_warn
	run -0 record -- setarch -R ./spin
	echo 0 >/proc/sys/kernel/panic_on_warn
	assert_line --partial "following frame pointers"
	assert_between "$(symbol_total samples _start)" 1 1e6
}
