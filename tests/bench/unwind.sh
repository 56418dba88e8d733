#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A call graph from stack samples of g++, beside perf report and samply import. PERF_DATA names a
# file that is recorded already.

. "$(dirname "$0")/lib.bash"
. "$ROOT/tests/unwind/programs.bash"

data=${PERF_DATA:-$SCRATCH/perf.data}
[[ -n ${PERF_DATA:-} ]] ||
	perf record -q -e cpu-clock -F 4000 --call-graph dwarf -o "$data" -- sh -c "$(gxx_job 8)"

# least A B; B may be empty.
least() {
	awk -v a="$1" -v b="$2" 'BEGIN { print b == "" || a + 0 < b + 0 ? a : b }'
}

# agree WHAT OURS THEIRS
agree() {
	[[ $2 == "$3" ]] || {
		echo "the reports differ in $1: $2 against $3" >&2
		exit 1
	}
}

dcprof report -l --format json "$data" >report.json
samples=$(jq .samples report.json)
read -r share symbol < <(jq -r 'first(.events[0].rows[] | select(.unnamed | not) |
	select(.symbol | test("^\\w+$"))) | "\(.percent) \(.symbol)"' report.json)

perf_cpu='' perf_memory=''
for perf in perf "$("$ROOT/scripts/peer" perf-7.3)"; do
	measure 1 "$perf" report -i "$data" --stdio --no-inline
	agree "the share of $symbol" "$(printf %.2f%% "$share")" \
		"$(awk -v s="$symbol" '$NF == s && $2 ~ /%$/ { print $2; exit }' stdout)"
	echo "$("$perf" --version): $CPU s, $MEMORY KiB for $samples samples"
	perf_cpu=$(least "$CPU" "$perf_cpu") perf_memory=$(least "$MEMORY" "$perf_memory")
done

samply_cpu=''
if samply=$("$ROOT/scripts/peer" samply); then
	# It names nothing and, with this output, compresses nothing.
	measure 3 "$samply" import --save-only -o profile.json "$data"
	agree "the samples" "$samples" "$(jq '[.threads[].samples.length] | add' profile.json)"
	samply_cpu=$CPU
fi

for cache in cold warm; do
	# shellcheck disable=SC2016 # For that shell.
	measure 3 sh -c '[ $1 = warm ] || rm -rf "$DCPROF_CACHE_DIR"; exec dcprof report -c "$2"' \
		- "$cache" "$data"
	ratio "stack samples, $cache cache: CPU / the faster perf" "$CPU" "$perf_cpu" s 0.05
	ratio "stack samples, $cache cache: memory / the smaller perf" "$MEMORY" "$perf_memory" KiB 0.1
	[[ -z $samply_cpu ]] ||
		ratio "stack samples, $cache cache: CPU / samply import" "$CPU" "$samply_cpu" s 0.5
done

dcprof import -o dcprof.data "$data" 2>/dev/null
measure 3 dcprof report -c
ratio "the same as a recording: CPU / the faster perf" "$CPU" "$perf_cpu" s 0.02
