#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Reports from a perf.data of a million samples, flat and with frame-pointer chains, beside perf
# report; and how time and memory grow.

. "$(dirname "$0")/lib.bash"
. "$ROOT/tests/unwind/programs.bash"

# record FILE JOB OPTION...: two copies of JOB, each for $SPIN s of CPU time, at 50 kHz.
record() {
	perf record -q -N --no-bpf-event -e cpu-clock -c 20000 -m 8M "${@:3}" -o "$1" -- bash -c "
		again() {
			local me=\$BASHPID
			until (($(getconf CLK_TCK) * $SPIN <= \$(cut -d' ' -f16,17 /proc/\$me/stat | tr ' ' +))); do
				$2
			done
		}
		again & again; wait" &>/dev/null
}

SPIN=12 record flat.data "$(gxx_job 1)"
top_function flat.data
best_perf 3 same_top_function report -i flat.data --stdio --sort dso,symbol
measure 5 dcprof report -l flat.data
ratio "perf.data, $SAMPLES flat samples of g++: CPU / the faster perf" "$CPU" "$PERF_CPU" s 0.2

# Debian's g++ has no frame pointers, and Java's compilers have.
"$ROOT/scripts/setup" --minimal openjdk-17-jre-headless
SPIN=27 record chains.data "$(echo /usr/lib/jvm/java-17-openjdk-*/bin/java) -Xcomp -version" -g
top_function chains.data
best_perf 1 same_top_function report -i chains.data --stdio --no-inline --sort dso,symbol
measure 3 dcprof report -c --no-inline chains.data
ratio "perf.data, $SAMPLES chains of Java's compilers: CPU / the faster perf" "$CPU" "$PERF_CPU" s 0.333

# grown WHAT TENTH-OPTIONS WHOLE-OPTIONS
grown() {
	local cpu memory
	# shellcheck disable=SC2086 # They are words.
	"$ROOT/tests/perfdata/large.py" $2 tenth.data && "$ROOT/tests/perfdata/large.py" $3 whole.data
	measure 5 dcprof report -c tenth.data
	cpu=$CPU memory=$MEMORY
	measure 3 dcprof report -c whole.data
	ratio "perf.data, $1: CPU / a tenth of that" "$CPU" "$cpu" s 11
	ratio "perf.data, $1: memory / a tenth of that" "$MEMORY" "$memory" KiB 10
}

export PYTHONDONTWRITEBYTECODE=1
"$ROOT/tests/perfdata/large.py" --samples 170000 --padding 60000 whole.data
measure 1 dcprof report whole.data
ratio "perf.data, $(($(stat -c %s whole.data) / 10 ** 9)) GB: memory / 256 MB" "$MEMORY" 250000 KiB 1.0

grown '10M samples' '--samples 1000000' '--samples 10000000'
grown '10M samples, 100k processes, 1M stacks' '--samples 1000000 --processes 10000 --stacks 100000' \
	'--samples 10000000 --processes 100000 --stacks 1000000'
