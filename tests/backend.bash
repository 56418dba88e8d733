# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For files that run on the host and in guests: they record through perf events on the host
# and through the module in a guest, unless $DCPROF_TEST_BACKEND names another, such as bpf.

BACKEND=${DCPROF_TEST_BACKEND:-${DCPROF_GUEST:+module}}
BACKEND=${BACKEND:-perf}
RECORD=(dcprof record --backend "$BACKEND" -e cpu-clock -F 999)

setup_file() {
	[[ $BACKEND != module ]] || insmod "$DCPROF_KO"
}

teardown_file() {
	[[ $BACKEND != module ]] || rmmod dcprof
}

# Ends what in_background started.
teardown() {
	local pid
	for pid in $(jobs -pr); do
		[[ " ${BACKGROUND[*]} " != *" $pid "* ]] || kill -KILL "$pid"
	done
	((${#BACKGROUND[@]} == 0)) || wait "${BACKGROUND[@]}" 2>/dev/null || true
}

# in_background CMD...: sets $PID.
in_background() {
	"$@" 3>&- &
	PID=$!
	BACKGROUND+=("$PID")
}

# start_recorder OPTION...: sets $RECORDER, and returns once it samples. It speaks into ./log.
start_recorder() {
	in_background "${RECORD[@]}" "$@" 2>log
	# shellcheck disable=SC2034  # For the caller.
	RECORDER=$PID
	wait_until grep -q '^dcprof: recording' log
}

# An emulated recorder takes seconds to read a library for the first time, and would not get to see a
# short process while it runs.
warm_cache_in_guest() {
	[[ ! ${DCPROF_GUEST:-} ]] || "${RECORD[@]}" -o warm.data -- "$@"
}

# wait_until CMD...
wait_until() {
	local deadline=$((SECONDS + 30))
	[[ ! ${DCPROF_GUEST:-} ]] || deadline=$((SECONDS + 120))
	until "$@"; do
		((SECONDS < deadline)) || fail "still not true: $*" || return
		sleep 0.1
	done
}

# has_samples COUNT [FILE]
has_samples() {
	(($(dcprof report --format json "${@:2}" 2>/dev/null | jq .samples) + 0 >= $1))
}

needs_root() {
	((EUID == 0)) || skip "$1 needs root"
}

needs_mounts() {
	unshare --mount true 2>/dev/null || skip "mount namespaces cannot be made here"
}
