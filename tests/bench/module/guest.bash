# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The guest's half of module.sh: guest.bash RESULTS PERIOD FUNCTION EVENT [PERF]...

set -euo pipefail
results=$1 period=$2 event=$4 perfs=("${@:5}")
workloads=$DCPROF_BUILD/workloads
. tests/unwind/programs.bash
. tests/bench/jobs.bash
cd /tmp
insmod "$DCPROF_KO"
# The scans of khugepaged and kcompactd would be charged to whichever profiler was running.
echo 0 >/proc/sys/vm/compaction_proactiveness
echo 4000000000 >/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs

case $event-$HOSTTYPE in
cpu-clock-*) export INTERRUPT=LOC: ;;
*-x86_64) export INTERRUPT=NMI: ;;
*) export INTERRUPT=arm-pmu ;;
esac
# A job then executes the same instructions in each run.
echo 0 >/proc/sys/kernel/randomize_va_space

# A file that is first sampled in one run is read then, which can cost as much as all its samples.
export RUNS=3

# Runs a job once and then $RUNS times, and notes for each of those its microseconds, those in which
# the CPU was not idle, and the interrupts of the timer or the counters. The first run, and the pause,
# let a profiler finish its start and read the files, which is no cost of each sample. The host serves
# those files, so how long that takes has to be watched. One of them is the BusyBox of the guest's own
# heartbeat, 2 MB without unwind tables, which a timed run would else meet by chance.
# perf puts folders of its own first in PATH.
timed=(env "PATH=$PATH" bash -c '
	clocks() {
		local lines line
		mapfile lines </proc/timer_list
		mapfile -O ${#lines[@]} lines </proc/interrupts
		for line in "${lines[@]}"; do
			case $line in
			*$INTERRUPT*) read -r _ interrupts _ <<<"$line" ;;
			"now at "*) now=${line//[^0-9]} busy=$now ;;
			*_sleeptime*) busy=$((busy - ${line//[^0-9]})) ;;
			esac
		done
	}
	is_reading() {
		local thread state
		for thread in /proc/$PPID/task/*; do
			read -r _ _ state _ <"$thread/stat" && [[ $state == [DR] ]] && return
		done
	}
	"$@" || exit
	/run/vm/busybox sh -c "for i in \$(seq 200); do read -t 0.001 _ <>/run/vm/never; echo \$i; done >/dev/null"
	clocks; sleep 1
	for ((calm = 0; calm < 4; calm++)); do
		! is_reading || calm=0
		sleep 0.5
	done
	for ((run = 0; run < RUNS; run++)); do
		clocks
		from=$now busy_before=$busy interrupts_before=$interrupts
		"$@" || exit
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

# ours JOB KIND COMMAND...: the kind is the module's call graph, or bpf.
ours() {
	local how=(--backend module --call-graph "$2")
	[[ $2 != bpf ]] || how=(--backend bpf)
	restore_rate_limit
	dcprof record -a "${how[@]}" -e "$event" -c "$period" -o data -- \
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
	cp "$workloads"/chain{,-nofp} .
	alone chain ./chain "$millions"
	alone chain-nofp ./chain-nofp "$millions"
	ours chain none ./chain "$millions"
	ours chain fp ./chain "$millions"
	ours chain-nofp dwarf ./chain-nofp "$millions"
	peers chain ./chain "$millions"
}

programs() {
	local program job
	[[ $event != cycles ]] || insmod "$DCPROF_IRQS_KO"
	for program in $(<"$results/programs"); do
		prepare "$program"
		alone "$program" "${job[@]}"
		ours "$program" none "${job[@]}"
		ours "$program" dwarf "${job[@]}"
		# On this kernel, the tests' source of NMIs bypasses BPF programs.
		[[ $event == cycles ]] || ours "$program" bpf "${job[@]}"
		peers "$program" "${job[@]}"
	done
}

# Two processes that do nothing but switch, 100,000 times.
waits() {
	local backend job=(sh -c 'perf bench sched pipe -l 50000 >/dev/null')
	alone switches "${job[@]}"
	for backend in module bpf; do
		dcprof record -a --backend $backend -e "$event" -F 99 --off-cpu -o data -- \
			"${timed[@]}" "$results/switches.$backend.time" "${job[@]}" 2>log || { cat log >&2 && exit 1; }
		mv data "$results/switches.$backend.data"
	done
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
