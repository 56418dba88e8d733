#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How long dcprof view takes to show a million samples with 100,000 distinct stacks in a terminal,
# and then each of its other views.

. "$(dirname "$0")/lib.bash"

export PYTHONDONTWRITEBYTECODE=1
terminal() {
	tmux -S "$SCRATCH/tmux" -f /dev/null "$@"
}
trap 'terminal kill-server; rm -rf "$SCRATCH"' EXIT

# until_shown PATTERN KEY...: sets TAKEN, in ms. It includes the time to ask tmux for the screen.
until_shown() {
	local start=${EPOCHREALTIME/./}
	terminal send-keys "${@:2}"
	until terminal capture-pane -p | grep -qE "$1"; do
		((${EPOCHREALTIME/./} - start < 60000000)) || {
			terminal capture-pane -p >&2
			exit 1
		}
		sleep 0.01
	done
	TAKEN=$(((${EPOCHREALTIME/./} - start) / 1000))
}

# The samples lie in the functions of this program.
for ((i = 0; i < 128; i++)); do
	echo "__attribute__((aligned(64))) void function$i(void) { __asm__ volatile(\".skip 32, 0x90\"); }"
done >large.c
gcc -O1 -g -nostdlib -static -Wl,-e,function0,-Ttext=0x401000 -o large large.c
"$ROOT/tests/perfdata/large.py" --samples 1000000 --stacks 100000 --processes 100 --image "$PWD/large" perf.data
dcprof import perf.data -o dcprof.data 2>/dev/null

terminal new-session -d -x 80 -y 24 "PS1='ready ' sh"
until_shown '^ready' ''
for input in perf.data dcprof.data; do
	best='' cpu=''
	for _ in 1 2 3; do
		until_shown '1000000 samples' "/usr/bin/time -f '%U %S' -o times dcprof view $input" Enter
		best=$(least "$TAKEN" "$best")
		until_shown '^ready *$' q
		cpu=$(least "$(awk '{ print 1000 * ($1 + $2) }' times)" "$cpu")
	done
	ratio "view: a million samples of $input, until shown / 1 s" "$best" 1000 ms 1.0
	ratio "view: the same, CPU / 1 s" "$cpu" 1000 ms
done

until_shown '^Functions' 'dcprof view' Enter
for step in 'a ^function[0-9]+:' 'c ^Callers' 'd top.down' 'u bottom.up' 'g ^Flame' 'w ^Time'; do
	until_shown "${step#* }" "${step%% *}"
	ratio "view: then the key ${step%% *} / 1 s" "$TAKEN" 1000 ms
done
