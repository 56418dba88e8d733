#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Questions about many hosts, of files and of a real ClickHouse. tests/fleet has the faults.

load ../common
load ../shape
load ../fleet/fleet

teardown() {
	[[ ! ${FLEET_PID:-} ]] || stop_fleet
}

@test "a store answers as the files do, without their binaries, also after a second push" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "a guest has no network to fetch ClickHouse with"
	start_fleet
	new_store
	record_hosts
	dcprof push --to "$STORE" all
	dcprof push --to "$STORE" all/web1 all/web4
	assert_equal "$(in_store cold)" 4060
	assert_equal "$(in_store cold label:version=1)" 30
	same_answers_to_all
	run -1 dcprof report "$STORE" --group-by thread
	assert_output --partial 'a store has no process or thread ids'
}

@test "--unlike marks the host that spends its time elsewhere, and only that" {
	record_hosts
	run -0 --separate-stderr dcprof report all --unlike label:host --format json
	assert_equal "$(jq -c '[.events[0].rows[] | select(.significant) | [."label:host", .symbol]]' <<<"$output")" '[["web4","cold"]]'
	run -1 dcprof report all --unlike label:version
	assert_output --partial 'has 2 values'
}

@test "groups have their CPU seconds and cores, and steps of time agree with --since and --until" {
	dcprof record -e cpu-clock -c 1000000 --label service=web --duration 1.2 -- sh -c 'while :; do :; done'
	dcprof report --group-by label:service --format json >all.json
	assert_equal "$(jq '.covered_ns as $time | .events[0].rows[0] | .samples > 0 and
		(.cpu_seconds - .period / 1e9 | fabs) < 0.001 and (.cores - .period / $time | fabs) < 0.001' all.json)" true
	local time samples steps=0
	while read -r time samples; do
		assert_equal "$(dcprof report --format json --since "$time" --until "@$(($(date -d "$time" +%s) + 1))" | jq .samples)" "$samples"
		((++steps))
	done < <(dcprof report --group-by time --step 1s --format json | jq -r '.events[0].rows[] | "\(.time) \(.samples)"')
	assert_between $steps 2 100
}

@test "a password in a URL is refused, and not repeated" {
	local words url=clickhouse://me:hunter2@127.0.0.1/db
	for words in "push --to $url" "report $url" "report -i $url" "diff $url $url" "info $url" \
		"record --push $url -- true" "push --to ${url/house/hose}"; do
		# shellcheck disable=SC2086
		run -2 dcprof $words
		refute_output --partial hunter2
	done
	assert [ ! -e dcprof.data ]
}
