# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034,SC2154 # Variables come from bats and backend.bash, and go to tests.
# Checks of any interpreter. Each takes the command that runs its script in scripts/, whose modes are:
#
#   park            prints its own traceback as "NAME LINE", innermost first, then "ready", and sleeps
#   shares SECONDS  prints "NAME SECONDS" for some functions, by its own clock
#   churn SECONDS   makes functions made_N without pause, calls each from lane_(N % 3), and frees it

SCRIPTS=$TESTS/runtimes/scripts

is_asleep() {
	! grep -q '^State:.*running' /proc/"$1"/task/*/status
}

# start_parked COMMAND...: sets $PID. It speaks into ./truth.
start_parked() {
	in_background "$@" >truth
	wait_until grep -q '^ready' truth
	wait_until is_asleep "$PID"
}

# The last thread's frames are those of its traceback, where a name may lack its class.
check_stack() {
	start_parked "$@" park
	run -0 --separate-stderr dcprof stack "$PID"
	refute_line --partial '[truncated]'
	assert_equal "$(awk '/^Thread/ { text = "" }
		sub(/^#[0-9]+ +/, "") && sub(/ in \[[a-z]+\] at .*:/, " ") { text = text $0 "\n" }
		END { printf "%s", text }' <<<"$output" | sed -E 's/^.*(\.|::)//')" \
		"$(sed -E '/^ready/d; s/^.*:://' truth)"
}

# percent_of PATTERN [AMONG] [FILE]: of the stacks in that file, or ./folded.
percent_of() {
	PATTERN=$1 AMONG=${2:-.} awk '$0 ~ ENVIRON["AMONG"] { all += $NF; some += $0 ~ ENVIRON["PATTERN"] ? $NF : 0 }
		END { print all ? 100 * some / all : "none" }' "${3:-folded}"
}

record_folded() {
	"${RECORD[@]}" -g -- "$@" >truth
	dcprof export --format folded >folded
}

# check_shares SECONDS COMMAND...
check_shares() {
	local name seconds names all
	record_folded "${@:2}" shares "$1"
	names=$(awk '{ printf "%s;%s_\\[j\\]", (NR > 1 ? "|" : ""), $1 }' truth)
	all=$(awk '{ all += $2 } END { print all }' truth)
	(($(wc -l <truth) >= 3))
	while read -r name seconds; do
		assert_between "$(percent_of ";${name}_\\[j\\]" "$names" |
			awk -v part="$seconds" -v all="$all" '{ print $1 - 100 * part / all }')" -2 2
	done <truth
	assert_between "$(percent_of '\[truncated\]|\[unknown\]' "$names")" 0 1
	# The stacks that have those names are all that the clocks saw.
	assert_between "$(NAMES=$names awk -v all="$all" '$0 ~ ENVIRON["NAMES"] { n += $NF } END { print n / 999 / all }' folded)" 0.9 1.1
	assert_regex "$(dcprof report -l --format json | jq -r '.events[0].rows[0].symbol')" '^(main::)?spin$'
}

# check_churn SECONDS COMMAND...
check_churn() {
	record_folded "${@:2}" churn "$1"
	run -0 awk 'match($0, /lane_[0-2]/) { lane = substr($0, RSTART + 5, 1)
			if (match($0, /made_[0-9]+/)) count[substr($0, RSTART + 5, RLENGTH - 5) % 3 == lane] += $NF }
		END { print count[0] + 0, "wrong"; print count[1] + 0 }' folded
	assert_line --index 0 '0 wrong'
	assert_between "${lines[1]}" 20 100000
	assert_between "$(percent_of 'lane_[0-2]_.*\[unknown\]' 'lane_[0-2]_')" 0 1
}

# check_collector COMMAND...: its samples are not charged to the function that it interrupted.
check_collector() {
	record_folded "$@" tidy 0.5
	assert_between "$(percent_of ';tidy_\[j\];(start_\[j\];)?\[garbage collection\];' ';tidy_\[j\]')" 60 100
	assert_between "$(symbol_total percent tidy)" 0 25
	assert_between "$(symbol_total percent start)" 0 25
}
