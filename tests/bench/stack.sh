#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof stack beside eu-stack, on 100 threads that are each 100 frames deep.

. "$(dirname "$0")/lib.bash"
. "$ROOT/tests/unwind/parked.bash"
trap 'end_started; rm -rf "$SCRATCH"' EXIT

start "$WORKLOADS/parked-nofp" threads 100 100
wait_for_state "$pid" S

# time_stacks COMMAND...: as measure, and checks that all the frames were found.
time_stacks() {
	measure 10 "$@" "$pid"
	[[ $(grep -cE ' nest(\+|$)' stdout) == 10000 ]] || {
		echo "$*: frames are missing" >&2
		exit 1
	}
}

time_stacks eu-stack -p
peer=$WALL
time_stacks dcprof stack
with_lines=$WALL
ratio "stack: wall time, with lines / eu-stack without" "$with_lines" "$peer" s 0.5
time_stacks dcprof stack --no-lines
pages=$WALL
ratio "stack: wall time, --no-lines / eu-stack" "$pages" "$peer" s 0.5
time_stacks eu-stack -s -i -p
ratio "stack: wall time, with lines / eu-stack -s -i" "$with_lines" "$WALL" s 0.5
time_stacks "$WORKLOADS/sandbox" refuse-readv dcprof stack --no-lines
ratio "stack: wall time, page reads / the ptrace fallback" "$pages" "$WALL" s
