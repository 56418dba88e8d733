#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each export, read by the tool that it is for. The profile has hostile names.

load ../common
load ../shape

setup_file() {
	"$TESTS/../scripts/setup" chromium fonts-dejavu-core valgrind
	NODE_PATH=$("$TESTS/../scripts/peer" npm)
	enter_scratch
	record_hostile
	TOTAL=$(dcprof report --format json | jq .samples)
	export NODE_PATH TOTAL DATA=$PWD/dcprof.data
}

firefox() {
	PROFILER_CLI_SESSION_DIR=$PWD/sessions "$NODE_PATH/.bin/profiler-cli" "$@" 3>&-
}

@test "go tool pprof: totals, names, lines, build ids and labels" {
	dcprof export "$DATA" -o out.pb.gz --label service=web
	run -0 go tool pprof -symbolize=none -sample_index=samples -top -nodefraction=0 out.pb.gz
	assert_output --partial "100% of $TOTAL total"
	assert_line --regexp '^ +600 .*onerror'
	run -0 go tool pprof -symbolize=none -tags out.pb.gz
	assert_output --regexp "host: .*$(uname -n).*service: .*web"

	record_faults -- "$SHAPE"
	dcprof export -o out.pb.gz
	run -0 go tool pprof -symbolize=none -sample_index=samples -top -lines out.pb.gz
	assert_line "Build ID: $(readelf -n "$SHAPE" | sed -n 's/.*Build ID: //p')"
	assert_line --regexp "^ +600 .* touch .*shape.c:$(line_of TOUCH) \\(inline\\)"
}

@test "callgrind_annotate: totals, self and inclusive" {
	dcprof export "$DATA" -o callgrind.out
	run -0 callgrind_annotate --auto=no --show-percs=no callgrind.out
	assert_line --regexp "^ *${TOTAL:0:1},${TOTAL:1} +PROGRAM TOTALS"
	assert_line --regexp '^ *600 .*onerror'
	run -0 callgrind_annotate --auto=no --show-percs=no --inclusive=yes callgrind.out
	assert_line --regexp '^ *450 .*:left '
}

@test "speedscope loads it, and has the total" {
	dcprof export "$DATA" -o out.speedscope.json
	run -0 node "$TESTS/consumers/speedscope.js" "$PWD/out.speedscope.json"
	assert_line --regexp '^600 .*onerror'
	assert_equal "$(awk '{ n += $1 } END { print n }' <<<"$output")" "$TOTAL"
}

@test "the Firefox Profiler's command loads it, and has the total" {
	dcprof export "$DATA" -o out.firefox.json
	firefox load out.firefox.json
	run firefox thread samples --json
	firefox stop
	assert_success
	assert_equal "$(jq '.topFunctionsBySelf[0] | select(.name | test("onerror")).selfSamples' <<<"$output")" 600
	assert_equal "$(jq '[.topFunctionsByTotal[0] | 100 * .totalSamples / .totalPercentage | round][0]' <<<"$output")" "$TOTAL"
}

@test "each reader shows the true shares of recordings of different rates" {
	local file both=(often.data seldom.data --no-inline -i 'hot,cold')
	record_faults -o often.data -- "$SHAPE" 300
	dcprof record -e page-faults:u -c 10 --stack-size 2k -o seldom.data -- "$SHAPE" 2100
	# cold takes two thirds of the faults, in 44% of the samples.
	for file in out.pb.gz callgrind.out out.speedscope.json out.firefox.json; do
		dcprof export "${both[@]}" -o $file
	done
	assert_between "$(go tool pprof -symbolize=none -top out.pb.gz | awk '$NF == "cold" { print $2 + 0 }')" 66 67.5
	assert_between "$(callgrind_annotate --auto=no callgrind.out | grep -oP '[\d.]+(?=%\).*:cold )')" 66 67.5
	# These two show one thread. In the busier one, cold has 2,100 of 2,700 faults.
	assert_between "$(node "$TESTS/consumers/speedscope.js" "$PWD/out.speedscope.json" |
		awk '{ all += $1 } $2 == "cold" { own += $1 } END { print 100 * own / all }')" 77 79
	firefox load out.firefox.json
	firefox thread select t-0
	run firefox thread samples --json
	firefox stop
	assert_between "$(jq '.topFunctionsBySelf[] | select(.name | endswith("!cold")).selfPercentage' <<<"$output")" 77 79
}

@test "the text formats have the same total" {
	assert_equal "$(dcprof export "$DATA" -f folded | awk '{ n += $NF } END { print n }')" "$TOTAL"
	assert_equal "$(dcprof export "$DATA" -f script | grep -c ' page-faults:u: $')" "$TOTAL"
	assert grep -qF "<title>all ($TOTAL samples" <(dcprof export "$DATA" -f svg)
}
