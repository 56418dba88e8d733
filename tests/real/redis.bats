#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's Redis under redis-benchmark.

load ../common
load real

start_server() {
	as redis redis-server --port 0 --unixsocket "$PUBLIC/socket" --pidfile "$PUBLIC/pid" --save '' --daemonize yes
	until [[ -s pid && -S socket ]]; do sleep 0.1; done
	SERVER=$(<pid)
	export SERVER
}

stop_server() {
	kill "$SERVER"
}

load_server() {
	redis-benchmark -s "$PUBLIC/socket" -q -P 32 -r 100000 -n 500000 -t set,get,lpush,lpop,zadd
}

@test "as root, -p agrees with perf" {
	record_both root cpu-clock -p "$SERVER"
	assert_agreement
}

@test "as its own user, -p agrees with perf" {
	record_both redis cpu-clock:u -p "$SERVER"
	assert_agreement
}
