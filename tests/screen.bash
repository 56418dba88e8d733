# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests of what runs in a terminal: a tmux of the test's own. Load `backend` too.

terminal() {
	LC_ALL=C.UTF-8 tmux -u -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@" 3>&-
}

# open_terminal COLUMNS LINES COMMAND: the command's process id goes to ./pid.
open_terminal() {
	echo "echo \$\$ >pid; exec $3" >start.sh
	terminal new-session -d -x "$1" -y "$2" "stty -g >before; sh start.sh
		echo ended with \$?; stty -g >after; sleep 1000"
}

close_terminal() {
	terminal kill-server 2>/dev/null || true
}

on_screen() {
	terminal capture-pane -p | LC_ALL=C.UTF-8 grep -qE -- "$1"
}

# expect PATTERN [KEY...]: presses the keys, and waits for the pattern.
expect() {
	(($# == 1)) || terminal send-keys "${@:2}"
	wait_until on_screen "$1" || fail "$(terminal capture-pane -p)"
}

# assert_restored [STATUS]
assert_restored() {
	expect "^ended with ${1:-0}"
	wait_until test -s after
	cmp before after
	assert_equal "$(terminal display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" '0 1 0'
}
