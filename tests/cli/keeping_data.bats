#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Whatever happens to the recorder or its file, what was sampled is kept or counted.

load ../common
load ../backend

now_ms() {
	echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

@test "SIGKILL costs less than the last second, and the report warns" {
	# A machine that is busy enough can hold any process up for a second.
	# shellcheck disable=SC2034  # bats reads it.
	BATS_TEST_RETRIES=2
	in_background "$WORKLOADS/split" 1000000
	start_recorder -p "$PID"
	local began killed
	began=$(now_ms)
	wait_until has_samples 500
	sleep "1.$RANDOM"
	killed=$(now_ms)
	kill -KILL "$RECORDER"
	wait "$RECORDER" || true

	run --separate-stderr -0 dcprof report -l --format json
	assert_regex "${stderr:?}" 'warning.*incomplete'
	assert_equal "$(jq -r '.events[0].rows[0].symbol' <<<"$output")" seventy
	assert_between "$(jq '.elapsed_ns / 1e6' <<<"$output")" $((killed - began - 1000)) 1000000
}

@test "a full disk keeps what was written, and lets the command finish" {
	needs_mounts
	mkdir disk
	# The command goes on until the recorder has complained.
	run -1 unshare --mount bash -c 'mount -t tmpfs -o size=1M none disk
		"${@:2}" -o disk/full.data -- sh -c "$1 300
			until dcprof report -l disk/full.data 2>&1 | grep -q seventy; do sleep 0.2; done
			cat /dev/zero >disk/filler 2>/dev/null; until grep -q space log; do $1 300; done; touch finished" 2>log
		status=$?; cp disk/full.data .; exit $status' bash "$WORKLOADS/split" "${RECORD[@]}"
	assert grep -q 'cannot write disk/full.data: no space left' log
	assert [ -e finished ]
	run --separate-stderr -0 symbol_total samples seventy full.data
	assert_regex "$stderr" 'warning.*incomplete'
	assert_between "$output" 10 1000000
}

@test "a file that is cut gives its whole blocks and a warning" {
	"${RECORD[@]}" -- "$WORKLOADS/split" 1500
	local whole size
	whole=$(dcprof report --format json | jq .samples) size=$(stat -c %s dcprof.data)
	for cut in 1 41 $((size / 2)); do
		head -c $((size - cut)) dcprof.data >cut.data
		run --separate-stderr -0 dcprof report --format json cut.data
		assert_regex "$stderr" 'warning.*incomplete'
		assert_between "$(jq .samples <<<"$output")" $((cut == 1 ? whole : 0)) "$whole"
	done
}

@test "a small ring and a stopped reader: the report has what was lost" {
	"${RECORD[@]}" --call-graph none --ring-size 4k -- \
		sh -c 'kill -STOP $PPID; "$1" 1000; kill -CONT $PPID' sh "$WORKLOADS/split" 2>log
	dcprof report --format json >report.json
	local kept lost
	kept=$(jq .samples report.json) lost=$(jq .lost report.json)
	assert grep -q "$kept samples, $lost lost" log
	assert_between "$lost" "$kept" 100000
	# A timer that is late skips samples, and never adds any. Perf events also lose strangers'.
	assert_between $((kept + lost)) 100 "$(jq "1.2e-6 * if .backend == \"module\" then .cpu_time_used_ns
		else .elapsed_ns * $(getconf _NPROCESSORS_ONLN) end" report.json)"
	run dcprof report
	assert_output --partial "$lost"
}

@test "kept and lost add up to the events that happened" {
	[[ $BACKEND == perf ]] || skip "the module has no event of known count here; module_*.bats checks its sum"
	dcprof record --backend perf -e page-faults:u -c 1 --call-graph none --ring-size 16k -- "$WORKLOADS/faults" stop
	dcprof report --format json >report.json
	assert_between "$(jq .lost report.json)" 8000 10200
	# Starting a program takes some sixty faults more.
	assert_between "$(jq '.samples + .lost' report.json)" 10000 10200
}

@test "shares are weighted by period" {
	[[ $BACKEND == perf ]] || skip "the timer's period is fixed; tests/vm/arm64 has one that varies"
	dcprof record --backend perf -e page-faults:u -F 2000 -- "$WORKLOADS/faults"
	assert_between "$(symbol_total percent burst)" 70 85
	assert [ "$(symbol_total samples burst)" -lt $((2 * $(symbol_total samples trickle))) ]
}

@test "with no counters the default is the timer, with a notice, and cycles are refused" {
	compgen -G '/sys/bus/event_source/devices/@(cpu|cpu_core|armv*)' && skip "this machine has counters"
	run --separate-stderr -0 dcprof record --backend "$BACKEND" -F 999 -- "$WORKLOADS/split" 100
	assert_regex "$stderr" 'sampling cpu-clock, because this machine'
	assert_equal "$(dcprof report --format json | jq -r '.backend + " " + .events[0].name')" "$BACKEND cpu-clock"
	run --separate-stderr -1 dcprof record --backend "$BACKEND" -e cycles -- true
	assert_regex "$stderr" $'^dcprof: [^\n]*cycles[^\n]*$'
}
