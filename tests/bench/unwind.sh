#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A call graph from stack samples of g++, beside perf report and samply import. PERF_DATA names a
# file that is recorded already.

. "$(dirname "$0")/lib.bash"
. "$ROOT/tests/unwind/programs.bash"

data=${PERF_DATA:-$SCRATCH/perf.data}
[[ -n ${PERF_DATA:-} ]] ||
	perf record -q -e cpu-clock -F 4000 --call-graph dwarf -o "$data" -- sh -c "$(gxx_job 8)"

top_function "$data"
best_perf 1 same_top_function report -i "$data" --stdio --no-inline --sort dso,symbol
echo "stack samples: $SAMPLES of g++"

samply_cpu=''
if samply=$("$ROOT/scripts/peer" samply); then
	# It names nothing and, with this output, compresses nothing.
	measure 3 "$samply" import --save-only -o profile.json "$data"
	agree "the samples" "$SAMPLES" "$(jq '[.threads[].samples.length] | add' profile.json)"
	samply_cpu=$CPU
fi

for cache in cold warm; do
	measure 3 sh -c '[ $1 = warm ] || rm -rf "$DCPROF_CACHE_DIR"; exec dcprof report -c --no-inline "$2"' \
		- "$cache" "$data"
	ratio "stack samples, $cache cache: CPU / the faster perf" "$CPU" "$PERF_CPU" s 0.05
	ratio "stack samples, $cache cache: memory / the smaller perf" "$MEMORY" "$PERF_MEMORY" KiB 0.1
	[[ -z $samply_cpu ]] ||
		ratio "stack samples, $cache cache: CPU / samply import" "$CPU" "$samply_cpu" s 0.5
done

dcprof import -o dcprof.data "$data" 2>/dev/null
measure 3 dcprof report -c --no-inline
ratio "the same as a recording: CPU / the faster perf" "$CPU" "$PERF_CPU" s 0.02
