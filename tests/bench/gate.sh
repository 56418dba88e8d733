#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How often dcprof diff takes identical runs of Redis for a change, and what it does notice.
# $RUNS sets the number of recordings.

. "$(dirname "$0")/lib.bash"
"$ROOT/scripts/setup" redis-server redis-tools
: "${RUNS:=30}"

# record_redis FILE REQUESTS: a server of its own for each run, on a free port.
record_redis() {
	local port recorder
	port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	: >redis.log
	dcprof record -e cpu-clock --call-graph none -o "$1" -- \
		timeout 120 redis-server --bind 127.0.0.1 --port "$port" --save '' --logfile redis.log 2>record.log &
	recorder=$!
	until grep -q 'Ready to accept' redis.log; do
		kill -0 $recorder
		sleep 0.1
	done
	redis-benchmark -h 127.0.0.1 -p "$port" -n "$2" -P 8 -r 10000 -t set,get,incr,lpush,sadd,zadd >/dev/null
	redis-cli -h 127.0.0.1 -p "$port" shutdown nosave
	wait $recorder
}

# count WHAT EACH AFTER: 200 comparisons of EACH recordings on a side, drawn at random.
count() {
	local marked=0 failed=0 round before after
	for ((round = 0; round < 200; round++)); do
		mapfile -t before < <(shuf -e -n $((2 * $2)) same/*)
		after=("${before[@]:$2}")
		[[ $3 == same ]] || mapfile -t after < <(shuf -e -n "$2" "$3"/*)
		dcprof diff '{' "${before[@]:0:$2}" '}' '{' "${after[@]}" '}' --fail-above 5 -o diff.json 2>diff.log ||
			{ grep -q regression diff.log && failed=$((failed + 1)); }
		marked=$((marked + $(jq '[.events[0].rows[] | select(.significant)] | length | [., 1] | min' diff.json)))
	done
	printf 'gate: %-22s %s a side: of 200, %3s have a mark and %3s fail --fail-above 5\n' "$1," "$2" $marked $failed
}

mkdir same more
for ((run = 0; run < RUNS; run++)); do
	record_redis "same/$run" 100000
	((run % 3 != 0)) || record_redis "more/$run" 130000
done
for each in 1 3 5; do
	count 'identical runs' $each same
	count '30% more requests' $each more
done
