# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Starts and ends the processes that tests of `dcprof stack` look at.

started=()

# start COMMAND...: runs it until it says that it is ready. Sets $pid, and $log to its output.
start() {
	log=$PWD/started-${#started[@]}
	"$@" >"$log" 3>&- &
	pid=$!
	started+=("$pid")
	until [[ -s $log ]]; do
		kill -0 "$pid"
		sleep 0.01
	done
}

end_started() {
	local child
	for child in $(jobs -p); do
		if [[ " ${started[*]} " == *" $child "* ]]; then
			kill -KILL "$child"
			wait "$child"
		fi 2>/dev/null || true
	done
}

# wait_for_state PID LETTER: until all threads are in that state, or for Z the first one.
wait_for_state() {
	local tasks='*' try
	[[ $2 == Z ]] && tasks=$1
	for ((try = 0; try < 1000; try++)); do
		# shellcheck disable=SC2086 # A pattern.
		grep -h '^State:' /proc/"$1"/task/$tasks/status | grep -qv $'\t'"$2" || return 0
		sleep 0.01
	done
	echo "process $1 never reached state $2" >&2
	return 1
}
