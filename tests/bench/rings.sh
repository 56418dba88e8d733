#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Whether one recorder keeps up with the rings of 256 CPUs, and at what rate it stops doing so.
# The rings are simulated (rings/device.cpp), and filled with the samples of a real compilation.

. "$(dirname "$0")/lib.bash"
. "$ROOT/tests/unwind/programs.bash"

DURATION=10
export SIMULATED_CPUS=256 SIMULATED_RECORDING=$SCRATCH/job.data

dcprof record --backend perf -e cpu-clock -F 1000 -o job.data -- sh -c "$(gxx_job 8)" 2>log

for call_graph in none dwarf; do
	for ((rate = 1000, lost = 0; lost == 0; rate *= 2)); do
		measure 1 "$DCPROF_BUILD/bench/dcprof-simulated" record -a --backend module -e cpu-clock \
			-F $rate --call-graph $call_graph --duration $DURATION -o data
		read -r kept lost producer <stdout
		agree "samples kept and lost" "$(dcprof report --format json data | jq -r '"\(.samples) \(.lost)"')" \
			"$kept $lost"
		awk -v what="$SIMULATED_CPUS rings at $rate Hz, --call-graph $call_graph" -v kept="$kept" \
			-v lost="$lost" -v cpu="$CPU" -v producer="$producer" -v wall=$DURATION 'BEGIN {
			printf "%-58s %9.0f samples a second kept, %d lost, in %.2f of a CPU\n",
				what, kept / wall, lost, (cpu - producer) / wall
		}'
		rm data
		if ((10 * (kept + lost) < 9 * DURATION * SIMULATED_CPUS * rate)); then
			echo "the simulation itself can go no faster"
			break
		fi
	done
done
