# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # bats sets $lines.
# Attaches dcprof and perf to one server at the same time, and compares what they say.
#
# Both sample for the same seconds, so they differ only by sampling noise. perf's -p leaves out
# children that are already running, so it is given every process.

RATE=1999

setup_file() {
	((EUID == 0)) || skip "needs root, to start the server as its own user"
	# The server's user must be able to reach all of it.
	PUBLIC=$(mktemp -d /tmp/dcprof-real.XXXXXX)
	export PUBLIC
	chmod 777 "$PUBLIC"
	cp "$(command -v dcprof)" "$PUBLIC"
	cd "$PUBLIC" || return
	start_server 3>&-
}

teardown_file() {
	[[ ${PUBLIC:-} ]] || return 0
	stop_server
	rm -rf "$PUBLIC"
}

setup() {
	cd "$(mktemp -d "$PUBLIC/test.XXXXXX")" || return
	chmod 777 .
	export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
}

teardown() {
	local job
	for job in $(jobs -p); do
		# shellcheck disable=SC2046
		kill -KILL $(pgrep -P "$job") "$job" 2>/dev/null || true
	done
}

# as USER CMD...
as() {
	setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"
}

# The server's processes, with commas between them.
server_pids() {
	{ echo "$SERVER" && pgrep -P "$SERVER"; } | paste -sd,
}

# record_both USER EVENT DCPROF-TARGET...
record_both() {
	[[ $1 == root ]] || (($(</proc/sys/kernel/perf_event_paranoid) <= 2)) ||
		skip "ordinary users have no perf events"
	server_pids >pids
	touch log
	as "$1" "$PUBLIC/dcprof" record -e "$2" "${@:3}" --duration 600 2>log 3>&- &
	local recorder=$!
	until grep -q '^dcprof: recording' log; do
		kill -0 $recorder || fail "$(<log)"
		sleep 0.05
	done
	# The load begins after both, and ends before both.
	as "$1" perf record -q --no-bpf-event -N -B -e "$2" -F $RATE "${PEER_TARGET:---pid=$(<pids)}" -o perf.data -- \
		sh -c 'touch ready; until [ -e finished ]; do sleep 0.05; done' 3>&- &
	local peer=$!
	until [[ -e ready ]]; do
		kill -0 $peer || fail "perf did not start"
		sleep 0.05
	done
	load_server >load.log
	touch finished
	wait $peer
	kill -TERM "$(pgrep -P $recorder -x dcprof || echo $recorder)"
	wait $recorder
	cat log
}

# Each prints "SAMPLES PERIOD IMAGE SYMBOL" for each function.
ours() {
	dcprof report -l -D none --format json |
		jq -r '.events[0].rows[] | "\(.samples) \(.period) \(.image) \(.symbol)"'
}

perfs() {
	perf script -f -i perf.data --pid "$(<pids)" -F period,ip,sym,dso --no-demangle 2>/dev/null |
		awk '{ sub(/.*\//, "", $4); gsub(/[()]/, "", $4); sub(/@.*/, "", $3); key = $4 " " $3; n[key]++; p[key] += $1 }
			END { for (key in n) printf "%d %.0f %s\n", n[key], p[key], key }'
}

assert_agreement() {
	ours >ours.txt
	perfs >perfs.txt
	# perf -p has a timer for each thread, which stops during a part of each context switch.
	local unseen='[kernel.kallsyms] finish_task_switch'
	[[ ! ${DCPROF_GUEST:-} ]] || unseen=''
	run -0 awk -v unseen="$unseen" -f "$TESTS/real/agree.awk" ours.txt perfs.txt
	echo "# ${lines[-1]}" >&3
	dcprof report --format json >report.json
	assert_between "$(jq '100 * .truncated / .samples' report.json)" 0 2
}
