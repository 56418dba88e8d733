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
	firefox() { PROFILER_CLI_SESSION_DIR=$PWD/sessions "$NODE_PATH/.bin/profiler-cli" "$@" 3>&-; }
	firefox load out.firefox.json
	run firefox thread samples --json
	firefox stop
	assert_success
	assert_equal "$(jq '.topFunctionsBySelf[0] | select(.name | test("onerror")).selfSamples' <<<"$output")" 600
	assert_equal "$(jq '[.topFunctionsByTotal[0] | 100 * .totalSamples / .totalPercentage | round][0]' <<<"$output")" "$TOTAL"
}

@test "the text formats have the same total" {
	assert_equal "$(dcprof export "$DATA" -f folded | awk '{ n += $NF } END { print n }')" "$TOTAL"
	assert_equal "$(dcprof export "$DATA" -f script | grep -c ' page-faults:u: $')" "$TOTAL"
	assert grep -qF "<title>all ($TOTAL samples" <(dcprof export "$DATA" -f svg)
}
