#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Exactly once, and never half an answer: lost requests, kills, and shards that are down.

load ../common
load ../shape
load fleet

setup_file() {
	start_fleet
}

teardown_file() {
	stop_fleet
}

setup() {
	enter_scratch
	new_store
	dcprof push -q --to "$STORE"
}

teardown() {
	stop_server
	local shard
	for shard in 1 2; do
		[[ -e /proc/$(<"$DCPROF_FLEET/$shard/pid")/cwd ]] || "$DCPROF_FLEET/$shard/start"
	done
}

# Sets PROXIED to the store's URL through proxy.py.
# shellcheck disable=SC2153 # start_server sets PORT
start_proxy() {
	local port=${STORE##*:}
	start_server python3 "$TESTS/fleet/proxy.py" "${port%/*}"
	PROXIED=clickhouse://127.0.0.1:$PORT/${STORE##*/}
}

# record_rotating SECONDS OPTION...: a busy shell, into ./spool. Sets TAKEN to the samples.
record_rotating() {
	dcprof record -e cpu-clock -F 4000 --ring-size 16M --rotate 200ms -o spool --duration "$@" -- \
		bash -c 'while :; do x=$((x + 1)); done' 2>record.log
	TAKEN=$(sed -n 's/^dcprof: \([0-9]*\) samples, 0 lost.*/\1/p' record.log)
	assert_between "$TAKEN" 100 1e9
}

@test "whichever request of a push is lost, cut or unanswered, a file counts wholly or not at all" {
	start_proxy
	mkdir all
	local how request files=0 now
	for how in lose-request cut-request lose-answer; do
		for ((request = 1; ; request++)); do
			record_faults --label "host=$how$request" -o "all/$how$request" -- "$SHAPE" 7
			echo "$request $how" >fault
			rm -rf fresh
			XDG_CACHE_HOME=$PWD/fresh run dcprof push --retries 0 --to "$PROXIED" "all/$how$request"
			((++files))
			[[ ! -e fault ]] || break
			assert_failure
			now=$(in_store cold 2>/dev/null)
			((${now:-0} == 7 * files || ${now:-0} == 7 * (files - 1))) || fail "$now after $how $request"
			XDG_CACHE_HOME=$PWD/fresh dcprof push -q --to "$STORE" "all/$how$request"
			assert_equal "$(in_store cold)" $((7 * files))
		done
		assert_between "$request" 8 20
	done
	same_answer all export --format folded
}

@test "a push tries again by itself, and a query whose answer is cut is an error" {
	start_proxy
	record_hosts
	echo '7 lose-answer' >fault
	dcprof push --to "$PROXIED" all
	assert [ ! -e fault ]
	same_answer all export --format folded
	local request
	for request in {1..9}; do
		echo "$request cut-answer" >fault
		run -1 --separate-stderr dcprof report "$PROXIED" --group-by label:host,symbol --focus hot
		assert_output ''
	done
}

@test "after SIGKILL of the pusher or of a shard, at any moment, the totals are the files'" {
	RANDOM=1
	local round pid victim
	mkdir all
	for round in {1..24}; do
		record_faults --label "host=h$round" -o "all/$round" -- "$SHAPE" 5
		XDG_CACHE_HOME=$PWD/cache$((round % 6)) dcprof push -q --retries 0 --to "$STORE" all 2>/dev/null &
		pid=$!
		sleep "0.$(printf %03d $((RANDOM % 150)))"
		victim=$((round % 3))
		if ((victim == 0)); then
			kill -KILL $pid 2>/dev/null || true
		else
			kill_shard $victim
			"$DCPROF_FLEET/$victim/start"
		fi
		wait $pid || true
	done
	XDG_CACHE_HOME=$PWD/cache0 dcprof push --to "$STORE" all
	assert_equal "$(in_store cold)" 120
	same_answer all export --format folded
	same_answer all report --group-by label:host
}

@test "a shard that is down is an error, even for a user whose profile would skip it" {
	record_hosts
	dcprof push --to "$STORE" all/web[12]
	assert_between "$(sql 'SELECT count() FROM sums_local' 1)" 1 1e9
	assert_between "$(sql 'SELECT count() FROM sums_local' 2)" 1 1e9
	kill_shard 1
	sed -i 's|<default><connect|<default><skip_unavailable_shards>1</skip_unavailable_shards><connect|' "$DCPROF_FLEET/users.xml"
	"$DCPROF_FLEET/1/start"
	kill_shard 2
	assert_between "$(sql 'SELECT count() FROM sums')" 1 1e9
	run -1 --separate-stderr dcprof report "$STORE"
	assert_output ''
	# shellcheck disable=SC2154 # run sets it
	assert_regex "$stderr" 'one of its shards is down'
	run -1 dcprof push --retries 0 --to "$STORE" all
	"$DCPROF_FLEET/2/start"
	assert_equal "$(in_store cold)" 30
	dcprof push --to "$STORE" all
	assert_equal "$(in_store cold)" 4060
}

@test "copies, a copy that was cut short, and pushers that race to make the store count once" {
	record_hosts
	STORE=${STORE}_raced
	dcprof record -e cpu-clock --duration 1.2 -o all/long -- sh -c 'while :; do :; done'
	head -c -300 all/long >short
	cp -r all copies
	local input pids=()
	for input in all copies short all; do
		dcprof push -q --to "$STORE" $input &
		pids+=($!)
	done
	for input in "${pids[@]}"; do wait "$input"; done
	dcprof push -q --to "$STORE" short
	same_answer all report --group-by label:host --format csv
}

@test "rows that the server has lost are noticed, and pushing again mends that" {
	record_hosts
	dcprof push --to "$STORE" all
	sql 'TRUNCATE TABLE sums_local' 2
	run -1 dcprof report "$STORE"
	assert_output --regexp 'has [0-9]+ of the [0-9]+ samples that it took'
	dcprof push --to "$STORE" all
	same_answer all export --format folded

	# The pusher must not believe that the new shard has what the old one was sent.
	sql "DROP DATABASE ${STORE##*/}" 2
	run -1 dcprof report "$STORE"
	dcprof push --to "$STORE" all
	same_answer all export --format folded
}

@test "record --push sends every file, each once" {
	record_rotating 1.5 --push "$STORE"
	assert_equal "$(dcprof report "$STORE" --format json | jq .samples)" "$TAKEN"
	assert_equal "$(sql 'SELECT count() FROM pushes')" "$(find spool -maxdepth 1 -name '*.data' | wc -l)"
	same_answer spool export --format folded --weight period
	record_faults --push "$STORE" -- "$SHAPE" 9
	assert_equal "$(in_store cold --event page-faults)" 9
}

@test "one process pushes file after file, and ends when the recorder is killed" {
	# The clock is in the vDSO, which the pusher maps from a file in memory.
	dcprof record -e cpu-clock --rotate 300ms -o spool --push "$STORE" -- \
		perl -e 'alarm 30; use Time::HiRes "time"; time while 1' 2>record.log 3>&- &
	local recorder=$! first
	pushed() { (($(sql 'SELECT count() FROM pushes') >= $1)); }
	until pushed 1; do sleep 0.1 && kill -0 $recorder; done
	first=$(pgrep -P $recorder -f -- --follow)
	until pushed 4; do sleep 0.1 && kill -0 $recorder; done
	assert_equal "$(pgrep -P $recorder -f -- --follow)" "$first"
	kill -KILL $recorder "$(pgrep -P $recorder -x perl)"
	timeout 20 sh -c "while [ -e /proc/$first/cwd ]; do sleep 0.1; done"
}

@test "that process does not stay with a file that would keep another file system mounted" {
	local other
	other=$(mktemp -p /dev/shm)
	install "$SHAPE" "$other"
	record_faults --rotate 60s -o spool -- "$other" 7
	# With an empty cache it takes the file itself.
	XDG_CACHE_HOME=$PWD/empty run timeout 20 sh -c 'dcprof push --follow $$ --to "$1" spool; exit' - "$STORE"
	rm "$other"
	assert_success
	assert_equal "$(in_store cold)" 7
}

@test "a store that hangs holds up neither sampling nor --keep" {
	start_proxy
	echo '1 hang' >fault
	dcprof record -e cpu-clock -F 4000 --ring-size 16M --rotate 100ms --keep 64K -o spool --push "$PROXIED" -- \
		bash -c 'until compgen -G "spool/.push/lost-*" >/dev/null; do :; done; touch done' 2>record.log &
	local pid=$!
	until [[ -e "done" ]]; do
		kill -0 $pid
		sleep 0.1
	done
	assert_between "$(cat spool/*.data | wc -c)" 1 100000
	stop_server
	wait $pid
	assert grep -q ' samples, 0 lost' record.log
}

@test "while the store is away the folder keeps the files; what --keep takes shows as lost" {
	kill_shard 1
	record_rotating 4 --keep 64K --rotate 50ms --push "$STORE"
	assert grep -q 'before it could be pushed' record.log
	"$DCPROF_FLEET/1/start"
	cp -r spool/.push marks
	dcprof push --spool --to "$STORE" spool
	# As if the pusher had been killed before it could note any of that.
	rm -r spool/.push && mv marks spool/.push
	dcprof push --spool --to "$STORE" spool
	dcprof report "$STORE" --format json >report.json
	assert_equal "$(jq .samples report.json)" "$(dcprof report spool --format json | jq .samples)"
	assert_between "$(jq .lost report.json)" 1 "$TAKEN"
	assert_equal "$(jq '.samples + .lost' report.json)" "$TAKEN"
	run -0 dcprof push --spool --to "$STORE" spool
	assert_output --partial 'pushed 0 samples in 0 files'
}
