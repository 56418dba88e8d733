#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What recording through perf events costs, beside perf record.

. "$(dirname "$0")/lib.bash"
. "$ROOT/tests/unwind/programs.bash"

perfs=(perf "$("$ROOT/scripts/peer" perf-7.3)")
event=(-e cpu-clock -F 4000)

measure 5 dcprof record --backend perf "${event[@]}" -- true
ours=$WALL
best_perf 3 true record "${event[@]}" -o perf.data -- true
ratio "record -- true: wall time / the faster perf" "$ours" "$PERF_WALL" s 0.1
best_perf 3 true record "${event[@]}" --no-bpf-event -o perf.data -- true
ratio "record -- true: wall time / with --no-bpf-event" "$ours" "$PERF_WALL" s

# around_compiler RECORDER...: sets OWN, the recorder's CPU time without its command's, and TAIL,
# the time from the command's exit to the recorder's.
around_compiler() {
	measure 1 "$@" -- bash -c "TIMEFORMAT='%3U %3S'; { time $(gxx_job 8); } 2>job.times; echo \$EPOCHREALTIME >job.end"
	TAIL=$(awk -v now="$EPOCHREALTIME" '{ printf "%.3f", now - $1 }' job.end)
	OWN=$(awk -v all="$CPU" '{ print all - $1 - $2 }' job.times)
}

sum() {
	awk -v a="$1" -v b="$2" 'BEGIN { print a + b }'
}

perf_total='' perf_tail=''
for perf in "${perfs[@]}"; do
	around_compiler "$perf" record "${event[@]}" --no-bpf-event --call-graph dwarf -o perf.data
	perf_tail=$(least "$TAIL" "$perf_tail")
	measure 1 "$perf" report -i perf.data --stdio --no-inline
	perf_total=$(least "$(sum "$OWN" "$CPU")" "$perf_total")
done
around_compiler dcprof record --backend perf "${event[@]}"
measure 1 dcprof report -c --no-inline
ratio "g++, whole stacks: CPU of record and report / perf" "$(sum "$OWN" "$CPU")" "$perf_total" s 0.2
ratio "g++, whole stacks: from its exit to the recorder's / perf" "$TAIL" "$perf_tail" s 0.2
dcprof report --format json >report.json
jq -r '"g++, whole stacks: \(.samples) samples, \(.lost) lost, \(.truncated) cut"' report.json
ratio "g++, whole stacks: bytes a sample" "$(stat -c %s dcprof.data)" "$(jq .samples report.json)" "bytes, samples" 20

# Always on: every CPU is busy. The first seconds read the images, and are left out. The minute
# after them holds one rotation.
# The module's recorder reads a simulated device (rings/device.cpp), which replays the job above.
cpu_us() {
	local thread total=0 used
	for thread in "/proc/$1"/task/*; do
		read -r used _ <"$thread/schedstat"
		[[ $(<"$thread/comm") == simulation ]] || total=$((total + used / 1000))
	done
	echo $total
}
busy=()
for _ in $(seq "$(nproc)"); do
	timeout 82 sh -c "while $(gxx_job 1); do :; done" &
	busy+=($!)
done
declare -A recorder before
for backend in perf module; do
	tool=dcprof
	[[ $backend == perf ]] || tool=$DCPROF_BUILD/bench/dcprof-simulated
	SIMULATED_CPUS=$(nproc) SIMULATED_RECORDING=dcprof.data "$tool" record -a --backend $backend \
		-e cpu-clock -F 99 --rotate 60s -o $backend --duration 82 &>$backend.log &
	recorder[$backend]=$!
done
sleep 20
for backend in perf module; do
	before[$backend]=$(cpu_us "${recorder[$backend]}")
done
sleep 60
for backend in perf module; do
	ratio "always on, 99 Hz, $backend: percent of one CPU" \
		$(($(cpu_us "${recorder[$backend]}") - before[$backend])) 600000 "us, in 1% of a minute" 0.5
done
wait "${recorder[@]}"
wait "${busy[@]}" || true
