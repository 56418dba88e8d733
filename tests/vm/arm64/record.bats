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
	dcprof record --backend module -e cycles -F 1999 -- "$WORKLOADS/split" 1000
	assert_between "$(share_of_seventy)" 67 73
	run dcprof report -l --format json
	assert_equal "$(jq -r '.events[0].name' <<<"$output")" cycles
	# The kernel steers the period towards the frequency, and shares follow the periods.
	assert_equal "$(jq '.events[0].rows | (map(.period) | add) as $all |
		all(.percent - 100 * .period / $all | fabs < 0.01)' <<<"$output")" true
	assert_between "$(jq '.events[0].rows | map(.period / .samples) | unique | length' <<<"$output")" 2 100000
}

@test "through perf events: a group of counters, and counts that are multiplexed" {
	dcprof record --backend perf -e '{cycles,instructions}:u' -F 1999 -- "$WORKLOADS/split" 300
	assert_between "$(share_of_seventy 0)" 60 80
	assert_between "$(share_of_seventy 1)" 60 80
	dcprof count -b -f counts -e "$(printf 'instructions,%.0s' {1..9})instructions" -- "$WORKLOADS/split" 500
	# An instruction takes a nanosecond, and six counters serve ten events.
	assert_between "$(awk -F, 'END { print $2 }' counts)" 4e8 6.5e8
	assert_between "$(awk -F, 'END { print $3 }' counts)" 20 90
}

@test "the default is cycles, and several events are sampled at once" {
	run -0 dcprof record -F 99 -- true
	assert_line --partial 'recording cycles at 99 Hz with the module'
	dcprof record --backend module -e cycles:u -e cpu-clock:u -c 1000000 -- "$WORKLOADS/split" 500
	assert_between "$(share_of_seventy 0)" 55 85
	assert_between "$(share_of_seventy 1)" 55 85
}

# rate_limit_after COMMAND...: the kernel lowers its limit for good if the PMU's interrupts are long.
rate_limit_after() {
	local limit=/proc/sys/kernel/perf_event_max_sample_rate
	echo 100000 >$limit
	"$@" >&2 || return
	cat $limit
	echo 100000 >$limit
}

@test "stack copies and long walks lower the kernel's limit on the rate about as little as perf -g" {
	local perfs ours
	perfs=$(rate_limit_after perf record -qgN --no-bpf-event -e cycles -F 1999 -- "$WORKLOADS/stacks" deeper 200)
	ours=$(rate_limit_after dcprof record --backend module -e cycles -F 1999 -- \
		"$WORKLOADS/stacks-nofp" big_array,deeper 300)
	# An instruction takes a nanosecond here, so any walk is long by the kernel's measure.
	assert_between "$perfs" 1 99999
	assert_between "$ours" $((perfs / 2)) 100000
	dcprof export --format folded >folded
	assert grep -qE '^deeper;.*;main;deeper(;descend){1000};spin ' folded
}
