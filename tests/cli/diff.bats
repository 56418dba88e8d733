#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof diff, and its gate.

load ../common
load ../shape

@test "functions are matched across a rebuild, with their shares before and after" {
	gcc -O2 -o app "$SHAPE_SOURCE"
	record_faults -o before.data -- ./app
	gcc -O1 -no-pie -falign-functions=256 -o app "$SHAPE_SOURCE"
	record_faults -o after.data -- ./app 600
	shows diff before.data after.data -i hot,cold -n
	assert_line '600 66.6667 600 50.0000 -16.67 down app hot'
	assert_line '300 33.3333 600 50.0000 +16.67 up app cold'
	shows diff before.data after.data -i hot,cold -n -t 60 -f
	assert_output "600 66.6667 600 50.0000 -16.67 down $(pwd -P)/app hot"
	run -0 jq -c '[.events[0].rows[] | select(.symbol == "cold") | .before_samples, .after_samples]' \
		<(dcprof diff before.data after.data --format json)
	assert_output '[300,600]'
	dcprof diff before.data after.data --format csv -o out.csv
	assert grep -q 'app,cold,300,' out.csv
}

@test "a change within the noise is not marked, and --absolute judges amounts" {
	record_faults -o before.data -- "$SHAPE"
	record_faults -o after.data -- "$SHAPE" 310
	shows diff before.data after.data -n
	refute_output --regexp ' (up|down) '
	record_faults -o after.data -- "$SHAPE" 600
	run -0 dcprof diff before.data after.data -i cold --fail-above 5
	assert_output --partial 'use --absolute'
	run -1 dcprof diff before.data after.data -i cold --fail-above 5 --absolute
	run -0 dcprof diff after.data before.data -i cold --fail-above 5 --absolute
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
