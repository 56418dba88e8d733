#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof diff, and its gate.

load ../common
load ../shape

@test "functions are matched across a rebuild, with their amounts and shares before and after" {
	gcc -O2 -o app "$SHAPE_SOURCE"
	record_faults -o before.data -- ./app
	gcc -O1 -no-pie -falign-functions=256 -o app "$SHAPE_SOURCE"
	record_faults -o after.data -- ./app 600
	shows diff before.data after.data -i hot,cold -n
	assert_output $'300 33.3333 600 50.0000 2.00x up app cold\n600 66.6667 600 50.0000 1.00x noise app hot'
	shows diff before.data after.data -i hot,cold -n --shares
	assert_line '600 66.6667 600 50.0000 -16.67 down app hot'
	assert_line '300 33.3333 600 50.0000 +16.67 up app cold'
	shows diff before.data after.data -i hot,cold -n -t 60 -f
	assert_output "600 66.6667 600 50.0000 1.00x noise $(pwd -P)/app hot"
	run -0 jq -c '[.events[0].rows[] | select(.symbol == "cold") | .before_samples, .after_samples]' \
		<(dcprof diff before.data after.data --format json)
	assert_output '[300,600]'
	dcprof diff before.data after.data --format csv -o out.csv
	assert grep -q 'app,cold,300,' out.csv
}

@test "a change within the noise is not marked" {
	record_faults -o before.data -- "$SHAPE"
	record_faults -o after.data -- "$SHAPE" 310
	shows diff before.data after.data -n
	refute_output --regexp ' (up|down) '
}

@test "the gate fails what is slower everywhere, and names the functions" {
	record_faults -o once.data -- sh -c "$SHAPE"
	record_faults -o twice.data -- sh -c "$SHAPE; $SHAPE"
	run -1 dcprof diff once.data twice.data -i hot,cold --fail-above 5
	assert_line --partial 'regression: page-faults:u rose by 100.0%, which is above 5%; most of all in hot'
	assert_line --partial 'hot: 600 before, 1200 after (2.00x)'
	assert_line --partial 'cold: 300 before, 600 after (2.00x)'
	run -1 dcprof diff once.data twice.data -i hot,cold --fail-above 5 --absolute
	run -0 dcprof diff once.data twice.data -i hot,cold --fail-above 101
	run -0 dcprof diff once.data twice.data -i hot,cold --fail-above 5 --shares
}

@test "the gate passes what got faster, though a share grew; --shares fails it" {
	record_faults -o slow.data -- "$SHAPE" 2400
	record_faults -o fast.data -- "$SHAPE" 300
	run -0 dcprof diff slow.data fast.data -i hot,cold --fail-above 5
	assert_line --partial '(-70.0%)'
	refute_output --regexp 'rose| up '
	run -1 dcprof diff slow.data fast.data -i hot,cold --fail-above 5 --shares
	assert_line --partial 'hot: 20.0% before, 66.7% after'
}

@test "several recordings on a side are averaged, and their spread is the noise" {
	local count
	mkdir steady slower wild
	for count in 990 1000 1010; do
		record_faults -o steady/$count -- "$SHAPE" $count
		record_faults -o slower/$count -- "$SHAPE" $((count + 400))
	done
	for count in 200 500 2300 2600; do
		record_faults -o wild/$count -- "$SHAPE" $count
	done
	run -1 dcprof diff steady slower -i cold --fail-above 5
	assert_line --partial '1000 events (mean of 3) before, 1400 events (mean of 3) after (+40.0%)'
	run -0 dcprof diff '{' steady/* '}' '{' wild/* '}' -i cold --fail-above 5
	assert_line --partial '1400 events (mean of 4) after (+40.0%)'
	assert_line --partial 'give more recordings'
	run -2 dcprof diff steady/* slower/*
	assert_output --partial 'need braces'
}

@test "recordings at different rates are compared by their amounts" {
	dcprof record -e cpu-clock:u -F 499 -o coarse.data -- "$WORKLOADS/split" 500
	dcprof record -e cpu-clock:u -F 4000 -o fine.data -- "$WORKLOADS/split" 500
	run -0 dcprof diff coarse.data fine.data --fail-above 5 -o diff.json
	assert_between "$(jq '.events[0].ratio' diff.json)" 0.85 1.15
}

@test "--fail-above passes the same program, and fails on a planted 10%" {
	timed() { dcprof record -e cpu-clock:u -F 5000 --call-graph none -o "$1" -- "$WORKLOADS/split" 1000 "$2"; }
	timed first.data 0
	timed again.data 0
	timed slower.data 100
	run -0 dcprof diff first.data again.data --fail-above 5
	run -1 dcprof diff first.data slower.data --fail-above 5
	assert_output --regexp 'regression: .* most of all in thirty'
}

@test "it needs two profiles with an event in common" {
	record_faults -- true
	run -2 dcprof diff dcprof.data
	run -1 dcprof diff dcprof.data missing.data
	assert_output --partial missing.data
	dcprof record -e cpu-clock -o timer.data -- "$WORKLOADS/split" 20
	run -1 dcprof diff dcprof.data timer.data
	assert_output --partial cpu-clock
}
