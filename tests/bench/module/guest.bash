# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The guest's half of module.sh: guest.bash RESULTS PERIOD FUNCTION EVENT [PERF]...

set -euo pipefail
results=$1 period=$2 event=$4 perfs=("${@:5}")
workloads=$DCPROF_BUILD/workloads
cd /tmp
insmod "$DCPROF_KO"
# Its scans would be charged to whichever profiler was running.
echo 4000000000 >/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs

# Runs a job once and then $RUNS times, and notes for each of those its microseconds, those in which
# the CPU was not idle, and the interrupts of the timer or the counters. The first run, and the pause,
# let a profiler finish its start and read the files, which is no cost of each sample. The host serves
# those files, so how long that takes has to be watched.
timed=(bash -c '
	clocks() {
		local lines line
		mapfile lines </proc/timer_list
		mapfile -O ${#lines[@]} lines </proc/interrupts
		for line in "${lines[@]}"; do
			case $line in
			*LOC:* | *arm-pmu*) read -r _ interrupts _ <<<"$line" ;;
			"now at "*) now=${line//[^0-9]} busy=$now ;;
			*_sleeptime*) busy=$((busy - ${line//[^0-9]})) ;;
			esac
		done
	}
	is_reading() {
		local thread state
		for thread in /proc/$PPID/task/*; do
			read -r _ _ state _ <"$thread/stat" && [[ $state == D ]] && return
		done
	}
	"$@"; clocks; sleep 1
	for ((calm = 0; calm < 4; calm++)); do
		! is_reading || calm=0
		sleep 0.5
	done
	for ((run = 0; run < RUNS; run++)); do
		clocks
		from=$now busy_before=$busy interrupts_before=$interrupts
		"$@"
		clocks
		notes+=("$(((now - from) / 1000)) $(((busy - busy_before) / 1000)) $((interrupts - interrupts_before))")
	done
	printf "%s\n" "${notes[@]}" >"$0"')

# One profiler's long interrupts must not leave the next with a lower limit.
restore_rate_limit() {
	echo 100000 >/proc/sys/kernel/perf_event_max_sample_rate
}

# alone JOB COMMAND...
alone() {
	"${timed[@]}" "$results/$1.alone.time" "${@:2}"
}

# ours JOB CALL_GRAPH COMMAND...
ours() {
	restore_rate_limit
	dcprof record -a --backend module -e "$event" -c "$period" --call-graph "$2" -o data -- \
		"${timed[@]}" "$results/$1.$2.time" "${@:3}" 2>log || { cat log >&2 && exit 1; }
	mv data "$results/$1.$2.data"
}

# peers JOB COMMAND...: a fixed period gives perf its smallest records.
peers() {
	local i kind options
	for i in "${!perfs[@]}"; do
		for kind in flat graph; do
			options=(-q -a -B -N --no-bpf-event -e "$event" -c "$period")
			[[ $kind == flat ]] || options+=(-g)
			restore_rate_limit
			"${perfs[i]}" record "${options[@]}" -o data -- \
				"${timed[@]}" "$results/$1.$kind.perf$i.time" "${@:2}"
			rm data
		done
	done
}

chains() {
	local millions=3000
	# A file that is first sampled in one run is read then.
	export RUNS=3
	cp "$workloads"/chain{,-nofp} .
	alone chain ./chain "$millions"
	alone chain-nofp ./chain-nofp "$millions"
	ours chain none ./chain "$millions"
	ours chain fp ./chain "$millions"
	ours chain-nofp dwarf ./chain-nofp "$millions"
	peers chain ./chain "$millions"
}

compiler() {
	local job=(g++ -O2 -S -o /dev/null job.cpp)
	# With each run, fewer of its stacks would be new.
	export RUNS=1
	cat >job.cpp <<-EOF
		#include <map>
		int count(std::map<int, int>& counts, int key) { return counts[key]++ + counts.erase(-key); }
	EOF
	alone g++ "${job[@]}"
	ours g++ none "${job[@]}"
	ours g++ dwarf "${job[@]}"
	peers g++ "${job[@]}"
}

keeping_up() {
	local kind
	for kind in none fp dwarf; do
		/usr/bin/time -f %M -o "$results/$kind.memory" \
			dcprof record -a --backend module -e "$event" -c "$period" --call-graph $kind -o data -- \
			sh -c '"$0" 5000 & "$0" 5000; wait' "$workloads/split" 2>log || { cat log >&2 && exit 1; }
		mv data "$results/$kind.data"
	done
}

"$3"
