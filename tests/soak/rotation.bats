#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Weeks in a few minutes: 1,000 rotations while processes and images come and go.

load ../common
load ../backend

# Each round runs a program that was never seen before, and deletes it.
churn() {
	for ((round = 0; ; round++)); do
		{ cat "$WORKLOADS/twins/no-id/alpha" && echo "$round"; } >"app$round"
		chmod +x "app$round"
		"./app$round" 15 unlink
	done
}

has_rotated() {
	(($(wc -l <handed) >= $1))
}

# Prints anonymous memory in KiB and descriptors, each the median of nine readings.
usage_after() {
	local step
	for ((step = 50; step <= $1; step += 50)); do
		wait_until has_rotated $step
	done
	for _ in {1..9}; do
		echo "$(awk '/^RssAnon/ { print $2 }' "/proc/$RECORDER/status") $(find "/proc/$RECORDER/fd" 2>/dev/null | wc -l)"
		sleep 0.13
	done >readings
	echo "$(cut -d' ' -f1 readings | sort -n | sed -n 5p) $(cut -d' ' -f2 readings | sort -n | sed -n 5p)"
}

@test "memory, descriptors and disk stay flat over 1,000 rotations" {
	needs_guest
	touch handed
	in_background churn
	local interval=70ms rate=999
	# An emulated guest takes longer than that to run the command.
	[[ ! ${DCPROF_GUEST:-} ]] || interval=200ms rate=199
	start_recorder -a --rotate $interval -F $rate --keep 1M -o folder --exec 'echo >>handed'
	local early late
	read -ra early < <(usage_after 400)
	read -ra late < <(usage_after 1000)
	kill -INT "$RECORDER"
	wait "$RECORDER"
	echo "# after 400 rotations: ${early[0]} KiB, ${early[1]} descriptors; after 1,000: ${late[0]} KiB, ${late[1]}" >&3
	assert_between "${late[0]}" 1 $((early[0] * 11 / 10 + 1024))
	assert_between "${late[1]}" 1 $((early[1] * 11 / 10 + 32))
	assert_between "$(cat folder/* | wc -c)" 500000 1048576
	assert grep -q ' 0 lost' log
	assert_between "$(symbol_total samples alpha folder)" $((rate / 10)) 1e9
}
