#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof top, under tmux.

load ../common
load ../backend
load ../screen

FIGURES='[0-9.]+ +[0-9.]+ m?s'

start_top() {
	cp "$WORKLOADS/split-nofp" "$1"
	in_background "./$1" 1000000
	open_terminal 100 30 "dcprof top --backend $BACKEND -e cpu-clock -F 499 -d 200ms -p $PID"
	expect "^ *[0-9]+ +$FIGURES +$FIGURES .* seventy\$"
}

has_left() {
	! on_screen "^$1\$"
}

teardown() {
	close_terminal
	((${#BACKGROUND[@]} == 0)) || { kill "${BACKGROUND[@]}" && wait "${BACKGROUND[@]}"; } 2>/dev/null || true
}

@test "views, callers, annotation, a filter and a resize" {
	start_top app
	expect '^cpu-clock: [0-9.]+ m?s, [0-9]+ samples in the last .* 0 lost'
	expect "^ +$FIGURES +100.0% +app +main\$" c
	expect '^Functions by self' Left
	expect "$FIGURES +[0-9a-f]+  (sub|jne|dec|add|cmp) .*burn.h:[0-9]+" a
	expect "  $(pwd -P)/app\$" i
	expect "$PID app +./app 1000000\$" p
	expect ' seventy$' Enter
	expect '^search: nothing +Esc' / nothing Enter
	refute on_screen seventy
	expect ' seventy$' Left
	expect 'paused' Space
	terminal resize-window -x 20 -y 3
	expect '^cpu-clock'
	terminal resize-window -x 120 -y 40
	expect ' seventy$'
	terminal send-keys q
	assert_restored
}

@test "the trees and the flame graph are live too, and the cursor stays where it was put" {
	start_top app
	expect '^Tree from the top down' d
	expect '[ +]seventy$'
	expect '^Flame graph' g
	expect 'self .*: seventy in app' / seventy Enter n
	local count
	count=$(terminal capture-pane -p | head -1)
	wait_until has_left "$count"
	expect 'self .*: seventy in app'
	expect 'only a recording in a file' w
}

@test "a signal restores the terminal too, and a hostile name stays text" {
	start_top $'\e[2J\a'
	assert on_screen '\\x1b\[2J\\x07 +seventy'
	kill "$(<pid)"
	assert_restored
}

@test "without a terminal it says what to use" {
	run -1 dcprof top -p $$
	assert_output --partial 'needs a terminal'
}
