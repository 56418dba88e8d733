#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# SIGKILL at 100 seeded moments.

load ../common
load ../backend

@test "whenever the recorder is killed, all but the last second is readable, with a warning" {
	local round from now last lag worst=0
	in_background "$WORKLOADS/split" 1e9
	local target=$PID
	RANDOM=1
	for ((round = 0; round < 100; round++)); do
		rm -f dcprof.data log
		start_recorder -p "$target"
		from=${EPOCHREALTIME/./}
		sleep "$((RANDOM % 1800))e-3"
		now=${EPOCHREALTIME/./}
		kill -KILL "$RECORDER"
		wait "$RECORDER" 2>/dev/null || true
		dcprof export --format script --no-inline >script 2>log
		assert grep -qE 'warning: .*(unfinished|killed|cut short)' log
		# From its first sample to its last.
		last=$(awk '/cpu-clock/ { first = first ? first : $4 + 0; last = $4 + 0 }
			END { printf "%d", 1e6 * (last - first) }' script)
		lag=$((now - from - last))
		worst=$((lag > worst ? lag : worst))
	done
	echo "# at most $((worst / 1000)) ms were missing" >&3
	assert_between "$worst" 0 1000000
}
