# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # The variables are for the tests.
# What the tests of the perf back end, count and doctor share.

need_root() {
	((EUID == 0)) || skip "needs root"
}

# Moves to a folder that an ordinary user can reach, with copies of the programs in it.
enter_public_folder() {
	PUBLIC=$(mktemp -d /tmp/dcprof-test.XXXXXX)
	chmod 777 "$PUBLIC"
	cd "$PUBLIC" || return
	cp "$(command -v dcprof)" "$WORKLOADS"/{events,split-nofp} .
}

as_user() {
	if ((EUID == 0)); then
		XDG_CACHE_HOME=$PUBLIC/cache setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
	else
		"$@"
	fi
}

# wait_for COMMAND...: until it succeeds, for up to a minute.
wait_for() {
	local end=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < end)) || fail "gave up waiting for: $*" || return
		sleep 0.05
	done
}

has_lines() {
	[[ -e $2 ]] && (($(wc -l <"$2") >= $1))
}

# start_threads PAGES [WRAPPER...]: `events threads`, which waits for let_threads_go. Sets $pid and,
# in order of creation, $first and $second.
start_threads() {
	mkfifo go
	"${@:2}" sh -c 'echo $$; exec "$@"' - "${EVENTS:-$WORKLOADS/events}" threads "$1" <>go >ids 3>&- &
	wait_for has_lines 3 ids
	pid=$(sed -n 1p ids)
	first=$(sed -n 's/^first //p' ids)
	second=$(sed -n 's/^second //p' ids)
	STARTED+=("$pid")
}

let_threads_go() {
	echo >go
}

# in_background COMMAND...: runs dcprof until it says that it has begun. Sets $job.
in_background() {
	"$@" >job.out 2>job.err 3>&- &
	job=$!
	STARTED+=("$job")
	wait_for grep -qE 'Ctrl-C ends it' job.err
}

clean_up_live() {
	local one
	for one in "${STARTED[@]}"; do
		[[ $(ps -o comm= -p "$one") =~ ^(dcprof|ocount|events|split|phases) ]] && kill -KILL "$one"
	done
	[[ -z ${PUBLIC:-} ]] || rm -rf "$PUBLIC"
}

# csv_count FILE PREFIX: the count in the line of `dcprof count -b` that starts so.
csv_count() {
	awk -F, -v prefix="$2," 'index($0, prefix) == 1 { print $(NF - 1) }' "$1"
}

# event_total EVENT SYMBOL KEY [FILE]: sums `samples` or `period` over a symbol's rows.
event_total() {
	dcprof report -l --format json "${@:4}" | jq --arg event "$1" --arg symbol "$2" --arg key "$3" \
		'[.events[] | select(.name == $event) | .rows[] | select(.symbol == $symbol) | .[$key]] | add // 0'
}

# stack_total PATTERN [EXPORT ARGUMENTS...]: sums the folded stacks that match.
stack_total() {
	dcprof export --format folded "${@:2}" | awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { printf "%.0f\n", sum }'
}
