#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# dcprof top, under tmux.

load ../common
load ../backend

terminal() {
	tmux -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@" 3>&-
}

on_screen() {
	terminal capture-pane -p | grep -qE "$1"
}

# expect PATTERN [KEY...]: presses the keys, and waits for the pattern.
expect() {
	(($# == 1)) || terminal send-keys "${@:2}"
	wait_until on_screen "$1" || fail "$(terminal capture-pane -p)"
}

start_top() {
	cp "$WORKLOADS/split-nofp" "$1"
	in_background "./$1" 1000000
	terminal new-session -d -x 100 -y 30 "stty -g >before; sh -c 'echo \$\$ >pid
		exec dcprof top --backend $BACKEND -e cpu-clock -F 499 -d 200ms -p $PID'
		echo ended with \$?; stty -g >after; sleep 1000"
	expect '^ *[0-9.]+ +[0-9]+ .* seventy$'
}

assert_restored() {
	expect '^ended with 0'
	wait_until test -s after
	cmp before after
	assert_equal "$(terminal display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" '0 1 0'
}

teardown() {
	terminal kill-server 2>/dev/null || true
	((${#BACKGROUND[@]} == 0)) || { kill "${BACKGROUND[@]}" && wait "${BACKGROUND[@]}"; } 2>/dev/null || true
}

@test "views, callers, annotation, a filter and a resize" {
	start_top app
	expect '^cpu-clock: [0-9]+ samples in the last .* 0 lost'
	expect '^ 100.00 +[0-9]+ +app +main$' c
	expect 'symbol$' Left
	expect '[0-9] +[0-9a-f]+  (sub|jnz|dec|add|cmp) .*burn.h:[0-9]+' a
	expect "  $(pwd -P)/app\$" i
	expect "$PID app\$" p
	expect ' seventy$' Enter
	expect 'filter: nothing$' / nothing Enter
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
