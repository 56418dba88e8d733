#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof count and ocount, on known numbers of page faults.
# shellcheck disable=SC2154,SC2016 # The helpers set pid, first, second and job.

load ../common
load ../live/live

teardown() {
	clean_up_live
}

ocount() {
	(exec -a ocount dcprof "$@")
}

@test "a command is counted with its children, and gives its exit status" {
	run -7 --separate-stderr dcprof count -e page-faults -- \
		sh -c '"$0" faults 10000; "$0" faults 20000; exit 7' "$WORKLOADS/events"
	assert_line "Event counts (actual) for sh:"
	assert_line --regexp '^	page-faults +30,[0-9]{3} +100\.00$'
}

@test "the counts agree with perf stat's" {
	perf stat -x, -o theirs -e page-faults:u -- "$WORKLOADS/events" faults 5000
	dcprof count -b -e page-faults:u -- "$WORKLOADS/events" faults 5000 >ours
	theirs=$(awk -F, '/page-faults/ { print $1 }' theirs)
	assert_between "$(csv_count ours page-faults:u)" $((theirs - 10)) $((theirs + 10))
}

@test "without events, dcprof count takes the usual ones and ocount the default one" {
	dcprof count -b -- "$WORKLOADS/split" 100 >counts
	assert_between "$(csv_count counts task-clock)" 100e6 1000e6
	assert_between "$(csv_count counts page-faults)" 20 500
	run -0 --separate-stderr ocount -b "$WORKLOADS/split" 10
	assert_line --index 0 --regexp '^(cpu-clock|.*cycles/?),[0-9]+,[0-9.]+$'
}

@test "--events takes OProfile's form without a count, lists and groups" {
	need_root
	ocount --brief-format --events PAGE_FAULTS:0:0:1,page-faults:0:1:0 -e '{minor-faults,task-clock}' \
		"$WORKLOADS/events" faults 5000 >counts
	assert_between "$(csv_count counts page-faults:u)" 5000 5200
	assert_between "$(csv_count counts page-faults:k)" 0 50
	assert_between "$(csv_count counts minor-faults)" 5000 5200
}

@test "a name with a comma is quoted" {
	run -0 --separate-stderr dcprof count -b -e 'software/config=2,config1=0/' -- true
	assert_output --regexp '^"software/config=2,config1=0/",[0-9]+,100.00$'
}

@test "--process-list includes threads and new children, and ends with the process" {
	start_threads 1000
	in_background dcprof count -b -e page-faults --process-list "$pid"
	let_threads_go
	wait "$job"
	assert_between "$(csv_count job.out page-faults)" 7000 7200
}

@test "--thread-list leaves out other threads and children" {
	start_threads 1000
	in_background dcprof count -b -e page-faults --thread-list "$first"
	let_threads_go
	wait "$job"
	assert_between "$(csv_count job.out page-faults)" 1000 1200
}

@test "--separate-thread gives each thread its count" {
	start_threads 1000
	in_background dcprof count -b -e page-faults -r "$first,$second" --separate-thread
	let_threads_go
	wait "$job"
	assert_between "$(csv_count job.out "$first,page-faults")" 1000 1200
	assert_between "$(csv_count job.out "$second,page-faults")" 2000 2200
}

# bats test_tags=whole_system
@test "--system-wide counts other processes until it is interrupted" {
	needs_guest
	in_background dcprof count -b -e page-faults --system-wide
	"$WORKLOADS/events" faults 50000
	kill -TERM "$job"
	wait "$job"
	assert_between "$(csv_count job.out page-faults)" 50000 1e9
}

# bats test_tags=whole_system
@test "--cpu-list and --separate-cpu count on the chosen CPUs" {
	needs_guest
	dcprof count -b -e page-faults --cpu-list 0 --separate-cpu -- \
		taskset -c 0 "$WORKLOADS/events" faults 50000 >counts
	assert_between "$(csv_count counts 0,page-faults)" 50000 1e9
	assert_equal "$(wc -l <counts)" 1
	run -0 dcprof count -s -c -e cpu-clock --duration 10ms
	assert_line --regexp 'Event +CPU +Count'
	assert_equal "$(grep -c cpu-clock <<<"$output")" "$(getconf _NPROCESSORS_ONLN)"
}

@test "--time-interval is in milliseconds, and the intervals add up to the whole" {
	dcprof count -b -e page-faults --time-interval 5 -- "$WORKLOADS/events" faults 200000 >counts
	assert_between "$(grep -cE '^timestamp,[0-9]{10}$' counts)" 2 1e6
	assert_between "$(csv_count counts page-faults | awk '{ sum += $1 } END { print sum }')" 200000 200200
}

@test "--time-interval with a number of times ends the command" {
	run -0 dcprof count -e task-clock -i 20ms:3 -- sleep 600
	assert_equal "$(grep -c '^Current time' <<<"$output")" 3
}

@test "--output-file takes the counts, and the command keeps its output" {
	run -0 --separate-stderr ocount -b -e faults --output-file counts echo hello
	assert_output hello
	assert_between "$(csv_count counts faults)" 20 500
	run -1 dcprof count -f missing/counts -- touch ran
	assert_output --partial "cannot write missing/counts"
	assert [ ! -e ran ]
}

@test "--verbose, --version, --help and --usage" {
	run -0 ocount -V -e faults:u true
	assert_line --partial "faults:u: type 1, config 0x2, config1 0x0, kernel 0, user 1"
	run -0 ocount -v
	assert_output --regexp '^ocount: dcprof [0-9]'
	for option in -h --help -u --usage; do
		run -0 ocount "$option"
		assert_line --partial "Usage: ocount"
	done
}

@test "wrong usage is refused by name" {
	refused() {
		run -2 dcprof count "${@:2}"
		assert_output --partial "$1"
	}
	refused "nothing to count"
	refused "exclude each other" -s -p 1
	refused "--separate-cpu needs" -c true
	refused "--separate-thread needs" -t -s
	refused "at least 1 ms" -i 0 true
	refused "did you mean page-faults" -e page-fualts true
	refused "'x' is not one process id" -p x
	run -1 dcprof count -C 8000
	assert_output --partial "CPU 8000 is not online"
	run -1 dcprof count -p 2147483647
	assert_output --partial "no running process"
}

@test "an ordinary user counts in user mode, and is told what needs more" {
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
	enter_public_folder
	as_user ./dcprof count -b -- ./events faults 5000 >counts 2>said
	assert_between "$(csv_count counts page-faults)" 5000 5200
	run -1 grep context-switches counts
	assert grep -q "user mode only" said
	run -1 as_user ./dcprof count -s
	assert_output --partial "sudo sysctl kernel.perf_event_paranoid=0"
	run -1 as_user ./dcprof count -p 1
	assert_output --partial "process 1 is another user's"
}

@test "perf stat's letters do what they do there, or name the equivalent" {
	run -2 dcprof count -r 3 -- touch ran
	assert_output --partial "not perf stat's repeats"
	assert [ ! -e ran ]
	run -0 dcprof count -v -e task-clock -- touch ran
	assert_output --partial "task-clock: type 1"
	assert [ -e ran ]
	run -0 dcprof count -t $$ -e task-clock --duration 10ms
	assert_output --partial "threads $$"
}
