#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Attaching with -p, -t and -u: the target is sampled whole, and nothing else is.
# shellcheck disable=SC2016

load ../common
load ../backend
load ../unwind/programs

# No account has this number, so all its processes are the test's.
NOBODY=(setpriv --reuid 64123 --regid 64123 --clear-groups)

setup() {
	enter_scratch
	PUBLIC=$(mktemp -d /tmp/dcprof-test.XXXXXX)
	chmod 777 "$PUBLIC"
	cd "$PUBLIC" || return
	cp "$(command -v dcprof)" .
	for name in one two three; do
		cp "$WORKLOADS/split" $name
	done
}

teardown() {
	# shellcheck disable=SC2046
	kill -KILL $(cat ./*.pid 2>/dev/null) "${BACKGROUND[@]}" 2>/dev/null || true
	wait "${BACKGROUND[@]}" 2>/dev/null || true
	rm -rf "$PUBLIC"
}

# The names of the threads that have samples, sorted.
sampled() {
	dcprof export --format folded 2>/dev/null | cut -d';' -f1 | sort -u | xargs
}

samples_of() {
	dcprof report --format json --comm "$1" | jq .samples
}

as_ordinary_user() {
	needs_root "becoming another user"
	[[ $BACKEND == perf ]] || skip "the module and BPF need root"
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "ordinary users have no perf events"
	RECORD=("${NOBODY[@]}" env XDG_CACHE_HOME="$PUBLIC/cache" ./dcprof "${RECORD[@]:1}")
	AS=("${NOBODY[@]}")
}

# A shell, under it another, and under that the busy `one`. Sets $PID to the first.
start_grandchild() {
	in_background "${AS[@]}" sh -c 'sh -c "./one 60000 & echo \$! >one.pid; wait" & echo $! >middle.pid; wait; sleep 60'
	wait_until test -s one.pid -a -s middle.pid
}

takes_descendants() {
	in_background "${AS[@]}" ./three 60000
	start_grandchild
	start_recorder -p "$PID"
	kill -KILL "$(<middle.pid)"
	wait_until has_samples 300 --comm one
	kill -INT "$RECORDER"
	wait "$RECORDER"
	refute_regex "$(sampled)" 'three|dcprof'
}

@test "-p takes descendants that were already running, also once they are orphans" {
	takes_descendants
}

@test "an ordinary user's -p does too" {
	as_ordinary_user
	takes_descendants
}

@test "-p takes lists, as pgrep and pidof write them, and ends with the last" {
	in_background ./three 60000
	in_background ./one 60000
	first=$PID
	in_background ./two 60000
	for list in "$first,$PID" "$first $PID" "$first"$'\n'"$PID"; do
		"${RECORD[@]}" -p "$list" --duration 0.5
		assert_equal "$(sampled)" "one two"
	done
	second=$PID
	start_recorder -p "$first" -p "$second"
	kill "$first"
	wait_until has_samples 600 --comm two
	kill "$second"
	wait "$RECORDER"
}

@test "-p of the recorder's own shell leaves the recorder out" {
	bash -c './one 60000 & echo $! >one.pid; "$@" -p $$ --duration 0.5; true' - "${RECORD[@]}" 3>&-
	assert_regex "$(sampled)" one
	refute_regex "$(sampled)" dcprof
}

takes_threads() {
	cp "$WORKLOADS/phases" .
	in_background "${AS[@]}" ./phases spinners 3 60000 >tids
	wait_until awk 'END { exit NR < 3 }' tids
	"${RECORD[@]}" -t "$(head -2 tids)" --duration 1
	assert_equal "$(dcprof report --format json --tid "$(head -2 tids | paste -sd,)" | jq '.samples == .recorded')" true
	for tid in $(head -2 tids); do
		# With its callees: in an emulator, being preempted takes a fifth of a thread's time.
		assert_between "$(share_of_stacks ';spin[; ]' . --tid "$tid")" 90 100
	done
}

@test "-t takes those threads alone" {
	takes_threads
}

@test "an ordinary user's -t does too" {
	as_ordinary_user
	takes_threads
}

takes_user() {
	in_background ./three 60000
	in_background "${NOBODY[@]}" ./one 60000
	wait_until grep -qx one "/proc/$PID/comm"
	start_recorder -u 64123
	in_background "${NOBODY[@]}" ./two 60000
	wait_until has_samples 100 --comm two
	kill -INT "$RECORDER"
	wait "$RECORDER"
	assert_between "$(samples_of one)" 50 1e6
	assert_between "$(symbol_total percent seventy --comm two)" 40 100
	refute_regex "$(sampled)" 'three|dcprof|bash'
}

@test "-u takes a user's processes, also those that become the user's later" {
	needs_root "becoming another user"
	takes_user
}

@test "an ordinary user's -u does too, and refuses another user" {
	as_ordinary_user
	takes_user
	run -1 "${RECORD[@]}" -u root --duration 0.1
	assert_output --partial "another user's processes"
}

@test "-u has a short program that was started for the user" {
	needs_root "becoming another user"
	start_recorder -u 64123
	for _ in 1 2 3 4 5; do
		"${NOBODY[@]}" ./one 20
	done
	kill -INT "$RECORDER"
	wait "$RECORDER"
	assert_between "$(samples_of one)" 60 1000
}

@test "attaching to a program that never stops forking samples each process once" {
	as_ordinary_user
	in_background "${AS[@]}" bash -c 'while :; do ./one 300 & for i in {1..60}; do sleep 0.002; done; wait; done'
	run -0 "${RECORD[@]}" -p "$PID" --duration 2
	refute_output --partial "left out"
	# At 999 Hz, no process of 300 ms has many more samples than that.
	assert_between "$(dcprof export --format script --comm one | awk '$1 == "one" { n[$2]++ }
		END { for (pid in n) if (n[pid] > most) most = n[pid]; print most }')" 100 400
}

@test "count takes the same targets" {
	[[ $BACKEND == perf ]] || skip "count uses perf events alone"
	start_grandchild
	for target in "-p $PID" "-t $(<one.pid)"; do
		# shellcheck disable=SC2086
		run -0 dcprof count -b -e task-clock $target --duration 0.5
		assert_between "$(cut -d, -f2 <<<"$output")" 2e7 6e8
	done
	((EUID == 0)) || return 0
	in_background "${NOBODY[@]}" ./two 60000
	wait_until grep -qx two "/proc/$PID/comm"
	run -0 dcprof count -b -e task-clock -u 64123 --duration 0.5
	assert_between "$(cut -d, -f2 <<<"$output")" 2e7 6e8
}

@test "targets that exclude each other, or do not exist, are refused" {
	run -2 dcprof record -p $$ -t $$
	assert_output --partial "exclude each other"
	run -2 dcprof record -u no-such-user
	assert_output --partial "there is no user 'no-such-user'"
	run -2 dcprof record -p ''
	assert_output --partial "the list of ids is empty"
	run -1 dcprof record -p "$$,4194303"
	assert_output --partial "no running process 4194303"
}
