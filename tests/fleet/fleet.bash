# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For tests with a store: two shards of their own, and comparing its answers with those of files.

# start_fleet [OPTION]: scripts/fleet-run, until stop_fleet or the end of the tests.
start_fleet() {
	local folder=$BATS_FILE_TMPDIR
	unset "${!DCPROF_STORE@}"
	# shellcheck disable=SC2016 # for the inner shell
	env -u XDG_CACHE_HOME DCPROF_DEV_CACHE="$DEV_CACHE" "$TESTS/../scripts/fleet-run" "$@" -- bash -c '
		export -p | grep -E " (DCPROF_(STORE|FLEET)|no_proxy)" | sed "s/^declare -x/export/" >"$1/draft"
		mv "$1/draft" "$1/fleet.env"
		while [[ -e $1/fleet.env ]]; do sleep 0.1; done' - "$folder" >"$folder/fleet.log" 2>&1 3>&- &
	export FLEET_PID=$!
	until [[ -e $folder/fleet.env ]]; do
		kill -0 $FLEET_PID 2>/dev/null || fail "$(<"$folder/fleet.log")" || return
		sleep 0.05
	done
	# shellcheck disable=SC1091 # written above
	. "$folder/fleet.env"
}
# Before a test moves XDG_CACHE_HOME.
: "${DEV_CACHE:=${DCPROF_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dcprof-dev}}"
export DEV_CACHE

stop_fleet() {
	rm -f "$BATS_FILE_TMPDIR/fleet.env"
	wait "$FLEET_PID"
}

# Sets STORE to a database of this test's own.
new_store() {
	STORE=${DCPROF_STORE%/*}/test$BATS_TEST_NUMBER
}

# sql STATEMENT [SHARD]: in that database, and not through dcprof.
sql() {
	local port=${DCPROF_STORE##*:}
	curl -sS --fail-with-body "http://127.0.0.${2:-1}:${port%/*}/?database=${STORE##*/}" --data-binary "$1"
}

kill_shard() {
	local pid
	pid=$(<"$DCPROF_FLEET/$1/pid")
	kill -KILL "$pid"
	while [[ -e /proc/$pid/cwd ]]; do sleep 0.01; done
}

# same_answer FILES COMMAND...: from $STORE, on a machine that has no copy of any binary. Rows that
# weigh the same may come in any order.
same_answer() {
	dcprof "${@:2}" "$1" >from-files
	XDG_CACHE_HOME=$PWD/empty-cache dcprof "${@:2}" "$STORE" >from-store
	[[ -s from-files ]] || fail "no answer to ${*:2}"
	diff <(sort from-files) <(sort from-store) >differences || fail "the answers to ${*:2} differ: $(head differences)"
}

# in_store FUNCTION [ARGUMENT...]: its samples.
in_store() {
	symbol_total samples "$1" "$STORE" "${@:2}"
}

# start_server COMMAND...: one that writes its port to ./port. Sets PORT; call stop_server later.
start_server() {
	rm -f port
	"$@" 3>&- &
	SERVER_PID=$!
	until [[ -s port ]]; do
		kill -0 $SERVER_PID || return
		sleep 0.05
	done
	# shellcheck disable=SC2034 # for the tests
	PORT=$(<port)
}

stop_server() {
	[[ ${SERVER_PID:-} ]] || return 0
	kill "$SERVER_PID"
	wait "$SERVER_PID" || true
	SERVER_PID=''
}

# record_hosts: into ./all, with 10, 20, 30 and 4000 samples in cold. The binary is removed.
record_hosts() {
	local host version cold
	mkdir all
	cp "$SHAPE" app
	while read -r host version cold; do
		record_faults --ring-size 32M --label "host=$host" --label "version=$version" -o "all/$host" -- ./app "$cold"
	done <<-EOF
		web1 1 10
		web2 1 20
		web3 2 30
		web4 2 4000
	EOF
	rm app
}

# The questions of the manual, and each way in which the engine is asked to add up.
same_answers_to_all() {
	same_answer all export --format folded
	same_answer all report -l --format json
	same_answer all report -c
	same_answer all report --group-by line --format csv -i 'hot,cold,touch'
	same_answer all report --group-by label:host
	same_answer all report --group-by label:version,symbol 'label:host=web[234]'
	same_answer all report --group-by time,label:version --step 10s --focus cold --format csv
	same_answer all report --group-by time --step 10s --format csv --since 1h
	same_answer all report --unlike label:host --format json
	same_answer all diff --format json label:version=1 label:version=2
}
