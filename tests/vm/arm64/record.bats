#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# From the PMU's interrupt to the report.

load ../../common
load ../../backend

share_of_seventy() {
	dcprof report -l --format json | jq --argjson event "${1:-0}" '.events[$event].rows |
		map({(.symbol): .period}) | add | 100 * .seventy / (.seventy + .thirty)'
}

@test "with cycles, a 70/30 workload reads 70/30" {
	# The emulated PMU counts the host's time, which a busy host gives out unevenly.
	# shellcheck disable=SC2034  # bats reads it.
	BATS_TEST_RETRIES=2
	dcprof record --backend module -e cycles -F 499 -- "$WORKLOADS/split" 3000
	assert_between "$(share_of_seventy)" 67 73
	run dcprof report -l --format json
	assert_equal "$(jq -r '.events[0].name' <<<"$output")" cycles
	# The kernel steers the period towards the frequency, and shares follow the periods.
	assert_equal "$(jq '.events[0].rows | (map(.period) | add) as $all |
		all(.percent - 100 * .period / $all | fabs < 0.01)' <<<"$output")" true
	assert_between "$(jq '.events[0].rows | map(.period / .samples) | unique | length' <<<"$output")" 2 100000
}

@test "the default is cycles, and several events are sampled at once" {
	run -0 dcprof record -F 99 -- true
	assert_line --partial 'recording cycles at 99 Hz with the module'
	dcprof record --backend module -e cycles:u -e cpu-clock:u -c 2000000 -- "$WORKLOADS/split" 1500
	assert_between "$(share_of_seventy 0)" 55 85
	assert_between "$(share_of_seventy 1)" 55 85
}
