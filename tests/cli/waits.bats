#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Waits, against the workloads' own clocks: through BPF on the host, and the module in a guest.

load ../common
[[ ${DCPROF_GUEST:-} ]] || export DCPROF_TEST_BACKEND=bpf
load ../backend

WAITS=$WORKLOADS/waits-nofp

setup() {
	needs_root --off-cpu
	enter_scratch
}

# waited EVENT PATTERN [FILE]: nanoseconds, in the stacks that match.
waited() {
	dcprof export --format folded --no-inline --weight period --event "$1" "${@:3}" |
		PATTERN=$2 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }'
}

# assert_as_said NANOSECONDS WORD PERCENT: against that line of ./said.
assert_as_said() {
	local truth
	truth=$(sed -n "s/^$2 //p" said)
	echo "$2: $1 for $truth"
	assert_between "$1" $((truth * (100 - $3) / 100)) $((truth * (100 + $3) / 100))
}

@test "a wait has its kind, its lock, and the thread and the stack that ended it" {
	"${RECORD[@]}" --off-cpu -- "$WAITS" kinds 1000 >said
	local lock='^clerk;.*;clerk;take_ledger;.*;(__)?schedule_.k.;.lock ledger_lock._.k.'
	local pipe='^clerk;.*;clerk;await_order;.*;.I/O._.k.'
	local waker=';.woken by waits-nofp._.k.;_start;.*;main;kinds'
	assert_as_said "$(waited off-cpu "$lock ")" lock 10
	assert_as_said "$(waited off-cpu "$pipe ")" io 10
	assert_as_said "$(waited off-cpu ';_start;.*;kinds;usleep;.*;.sleep._.k. ')" sleep 10
	assert_as_said "$(waited wake-up "$lock$waker;release_ledger;.*;try_to_wake_up_.k. ")" lock 10
	assert_as_said "$(waited wake-up "$pipe$waker;send_order;")" io 10
	assert_as_said "$(waited wake-up ';.sleep._.k.;.woken by an interrupt._.k.;([^;]*_.k.;)*hrtimer_wakeup')" sleep 10

	dcprof report --locks --format json | jq '.locks[] | select(.name == "ledger_lock")' >lock.json
	assert_as_said "$(jq .ns lock.json)" lock 10
	assert_equal "$(jq -r '.waiters[], .releasers[] | .thread + " " + .calls[-1]' lock.json)" \
		$'clerk take_ledger\nwaits-nofp release_ledger'
	run -0 dcprof report --locks
	assert_line --regexp 'ended by +waits-nofp +main › kinds › release_ledger$'
}

@test "short waits are drawn without bias, and add up with running to a thread's life" {
	warm_cache_in_guest "$WAITS" turns 300
	dcprof record --backend "$BACKEND" --wall -F 999 -- taskset -c 0 "$WAITS" turns 3000 >said
	cat said
	# Each site has over 500 draws, which is 4.5% of noise at most.
	assert_as_said "$(waited wall ';brief_turn;.*;.(I/O|CPU)._.k. ')" brief 15
	assert_as_said "$(waited wall ';long_turn;.*;.(I/O|CPU)._.k. ')" long 15
	# 64 samples in 33 ms are the most, for each of the three events.
	assert_between "$(dcprof report --event off-cpu --format json | jq .samples)" 100 8000
	dcprof report --wall --format json >wall.json
	assert_as_said "$(jq '.threads[] | select(.name == "partner") | .ns' wall.json)" life 2
	# The first thread is older than its main(), by a time that only an emulator makes long.
	[[ ${DCPROF_GUEST:-} ]] || assert_as_said "$(jq '[.threads[] | select(.name != "partner") | .ns] | add' wall.json)" life 2
}

@test "threads that are sampled as they exit have one row each, under their names" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "it takes hundreds of threads"
	dcprof record --backend "$BACKEND" --wall -F 20000 -- sh -c 'for i in $(seq 300); do "$0" kinds 0; done' "$WAITS" >said
	dcprof report --wall --format json | jq -r '.threads[].name' >names
	# A thread this short may have no sample under its own name.
	assert_between "$(grep -c '^clerk$' names)" 250 300
	assert_equal "$(sort -u names | xargs)" 'clerk seq sh waits-nofp'
}

@test "waits that began before the recording, and go on after it, are whole and of their kind" {
	in_background "$WAITS" kinds 100000
	local program=$PID
	wait_until grep -rqs --include comm '^clerk' "/proc/$program/task"
	sleep 0.3
	start_recorder --off-cpu -p "$program" -o live.data
	has_waited() { (($(waited off-cpu 'take_ledger;.*lock ledger_lock' live.data 2>/dev/null) > 1000000000)); }
	wait_until has_waited
	kill -INT "$RECORDER"
	wait "$RECORDER"
	echo "life $(dcprof info --format json live.data | jq .elapsed_ns)" >said
	assert_as_said "$(waited off-cpu '^clerk;.*;take_ledger;.*;.lock ledger_lock._.k. ' live.data)" life 10
	assert_as_said "$(waited off-cpu ';_start;.*;kinds;usleep;.*;.sleep._.k. ' live.data)" life 10
}

@test "a long wait that was logged in pieces counts once" {
	"${RECORD[@]}" --off-cpu -- sh -c 'exec "$0" kinds 2700' "$WAITS" >said
	assert_as_said "$(waited off-cpu ';take_ledger;')" lock 3
}

@test "a recording without them says how to get locks and wall-clock time" {
	dcprof record --backend perf --off-cpu -- sleep 0.1
	run -1 dcprof report --locks
	assert_output --partial 'record with --off-cpu, through the module or BPF'
	run -1 dcprof report --wall
	assert_output --partial 'record with --wall'
	run -2 dcprof report --locks --top-down
}
