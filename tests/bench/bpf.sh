#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the BPF back end costs on this machine. It needs root. module.sh has its instructions.
# bpf.sh [PART]... runs some of: jobs waits always-on

. "$(dirname "$0")/lib.bash"
. "$ROOT/tests/unwind/programs.bash"
. "$ROOT/tests/bench/jobs.bash"

: "${PROGRAMS:=g++ python3 sqlite3 xz gofmt}" "${RUNS:=3}"
event=(-e cpu-clock -F 4000)

# The CPU time of a job with its recorder, each program ten times over, and the least of the runs.
whole_jobs() {
	"$ROOT/scripts/setup" sqlite3 xz-utils golang-go python3
	local program job alone bpf
	for program in $PROGRAMS; do
		prepare "$program"
		# perf puts folders of its own first in PATH.
		# shellcheck disable=SC2016 # The inner shell expands it.
		job=(env "PATH=$PATH" sh -c 'for _ in 1 2 3 4 5 6 7 8 9 10; do "$@" >/dev/null; done' sh "${job[@]}")
		measure "$RUNS" "${job[@]}"
		alone=$CPU
		measure "$RUNS" dcprof record --backend bpf "${event[@]}" -- "${job[@]}"
		bpf=$CPU
		ratio "bpf: $program with its recorder / alone" "$bpf" "$alone" s
		measure "$RUNS" dcprof record --backend perf "${event[@]}" -- "${job[@]}"
		ratio "bpf: $program / --backend perf" "$bpf" "$CPU" s 1.0
		best_perf "$RUNS" true record -q -B -N --no-bpf-event "${event[@]}" --call-graph dwarf -o perf.data -- "${job[@]}"
		ratio "bpf: $program / perf record --call-graph dwarf" "$bpf" "$PERF_CPU" s 1.0
	done
}

# Two processes on one CPU that do nothing but switch. What a switch costs them more, 200,000 times.
waits() {
	local loops=500000 run options
	local -A least=()
	for ((run = 0; run < RUNS; run++)); do
		for options in '' --off-cpu; do
			# shellcheck disable=SC2086 # It may be empty.
			dcprof record --backend bpf -F 99 $options -- /usr/bin/time -f '%U %S' -o job.times \
				taskset -c 0 perf bench sched pipe -l "$loops" &>/dev/null
			least[x$options]=$(least "$(awk '{ print $1 + $2 }' job.times)" "${least[x$options]:-}")
		done
	done
	ratio "bpf: waits, of one CPU at 200,000 switches a second" \
		"$(awk -v a="${least[x--off-cpu]}" -v b="${least[x]}" -v n=$((2 * loops)) 'BEGIN { printf "%.0f", (a - b) * 1e9 / n }')" \
		5000 "ns more for a switch, ns between switches" 0.05
}

parts=("$@")
((${#parts[@]})) || parts=(jobs waits always-on)
for part in "${parts[@]}"; do
	case $part in
	jobs) whole_jobs ;;
	waits) waits ;;
	always-on)
		always_on bpf 0.5 100 sh -c \
			"for _ in \$(seq $(nproc)); do timeout 80 sh -c \"while $(gxx_job 1); do :; done\" & done; wait"
		;;
	*) echo "bpf.sh: unknown part '$part'" >&2 && exit 2 ;;
	esac
done
