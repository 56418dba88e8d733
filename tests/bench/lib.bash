# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the benchmarks share: a scratch folder with a cache of its own, measuring, and the ratios.
# shellcheck disable=SC2034 # The variables are for the scripts that source this.

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
: "${DCPROF_BUILD:=$ROOT/build}"
WORKLOADS=$DCPROF_BUILD/workloads
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
export PATH=$DCPROF_BUILD/bin:$PATH DCPROF_CACHE_DIR=$SCRATCH/cache
unset DEBUGINFOD_URLS
cd "$SCRATCH"
export PERF_BUILDID_DIR=$SCRATCH/perf-cache

# measure RUNS COMMAND...: sets CPU and WALL (seconds) and MEMORY (peak KiB), each the least of
# the runs. The last run's output is in $SCRATCH/stdout.
measure() {
	local runs=$1 TIMEFORMAT='%3U %3S %3R'
	shift
	: >"$SCRATCH/runs"
	while ((runs-- > 0)); do
		{ time /usr/bin/time -f %M -o "$SCRATCH/memory" "$@" \
			>"$SCRATCH/stdout" 2>"$SCRATCH/stderr"; } 2>"$SCRATCH/times" || {
			cat "$SCRATCH/stderr" >&2
			return 1
		}
		echo "$(<"$SCRATCH/times") $(<"$SCRATCH/memory")" >>"$SCRATCH/runs"
	done
	read -r CPU WALL MEMORY < <(awk '
		NR == 1 || $1 + $2 < cpu { cpu = $1 + $2 }
		NR == 1 || $3 < wall { wall = $3 }
		NR == 1 || $4 < memory { memory = $4 }
		END { print cpu, wall, memory }' "$SCRATCH/runs")
}

# tree_memory COMMAND...: sets MEMORY to the most that it and its children held together, in KiB.
# perf 6.1 does not wait for the addr2line that it starts, so `measure` misses that.
tree_memory() {
	local now
	MEMORY=0
	"$@" &>/dev/null &
	while now=$(ps -o rss= -p $! --ppid $! | awk '{ n += $1 } END { print n; exit !n }'); do
		MEMORY=$((now > MEMORY ? now : MEMORY))
		sleep 0.2
	done
	wait $!
}

# least A B; B may be empty.
least() {
	awk -v a="$1" -v b="$2" 'BEGIN { print b == "" || a + 0 < b + 0 ? a : b }'
}

# agree WHAT OURS THEIRS
agree() {
	[[ $2 && $2 == "$3" ]] || {
		echo "the reports differ in $1: $2 against $3" >&2
		exit 1
	}
}

# best_perf RUNS CHECK ARGUMENT...: measures Debian 12's perf and the newest, calling CHECK with
# the command after each. Sets PERF_CPU, PERF_WALL and PERF_MEMORY, each the lesser.
best_perf() {
	local perf
	PERF_CPU='' PERF_WALL='' PERF_MEMORY=''
	for perf in perf "$("$ROOT/scripts/peer" perf-7.3)"; do
		measure "$1" "$perf" "${@:3}"
		"$2" "$perf" "${@:3}"
		PERF_CPU=$(least "$CPU" "$PERF_CPU") PERF_WALL=$(least "$WALL" "$PERF_WALL")
		PERF_MEMORY=$(least "$MEMORY" "$PERF_MEMORY")
	done
}

# top_function FILE: sets SAMPLES, and SYMBOL and SHARE of its hottest function with a plain name.
top_function() {
	dcprof report -l --format json "$1" >report.json
	SAMPLES=$(jq .samples report.json)
	read -r SHARE SYMBOL < <(jq -r 'first(.events[0].rows[] | select(.unnamed | not) |
		select(.symbol | test("^\\w+$"))) | "\(.percent) \(.symbol)"' report.json)
}

# A CHECK: the last column of shares in perf's report has that of top_function.
same_top_function() {
	agree "the share of $SYMBOL" "$(printf %.2f%% "$SHARE")" \
		"$(awk -v s="$SYMBOL" '$1 ~ /%$/ && index($0 " ", "] " s " ") { print $2 ~ /%$/ ? $2 : $1; exit }' stdout)"
}

# ratio WHAT OURS PEERS UNIT [AT_MOST]
ratio() {
	awk -v what="$1" -v ours="$2" -v peers="$3" -v unit="$4" -v most="${5:-}" 'BEGIN {
		r = ours / peers
		verdict = most == "" ? "" : sprintf("  target %s: %s", most, r <= most ? "met" : "MISSED")
		printf "%-58s %7.3f  (%s / %s %s)%s\n", what, r, ours, peers, unit, verdict
	}'
}

# always_on WHAT MOST_PERCENT MOST_MB COMMAND...: records it through BPF into ./always, as the service
# would. It runs for 80 s. The first seconds read the images; the minute after them holds one rotation.
always_on() {
	"$ROOT/scripts/setup" bpftool
	local recorder before maps
	cpu_us() {
		awk '{ sum += $1 } END { printf "%.0f\n", sum / 1000 }' "/proc/$recorder"/task/*/schedstat
	}
	map_kib() {
		bpftool -j map show | jq '[.[].bytes_memlock] | (add // 0) / 1024 | floor'
	}
	maps=$(map_kib)
	dcprof record --backend bpf -e cpu-clock -F 99 --rotate 60s -o always --duration 82 -- "${@:4}" &>always.log &
	recorder=$!
	sleep 15
	before=$(cpu_us)
	sleep 60
	ratio "$1: always on, the recorder's percent of one CPU" $(($(cpu_us) - before)) 600000 "us, in 1% of a minute" "$2"
	ratio "$1: always on, its peak memory and its maps / $3 MB" \
		$(($(awk '$1 == "VmHWM:" { print $2 }' /proc/$recorder/status) + $(map_kib) - maps)) $(($3 * 1000000 / 1024)) KiB 1.0
	wait $recorder
}
