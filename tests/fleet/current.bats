#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A current ClickHouse, as its makers' embedded chdb: the same SQL, and the manual's grants.

load ../common
load ../shape
load fleet

setup_file() {
	NODE_PATH=$("$TESTS/../scripts/peer" chdb)
	export NODE_PATH no_proxy=127.0.0.1
	unset "${!DCPROF_STORE@}"
}

setup() {
	enter_scratch
}

teardown() {
	stop_server
}

# serve [ARGUMENT...]: on the data of the last one.
# shellcheck disable=SC2153 # start_server sets PORT
serve() {
	stop_server
	start_server node "$TESTS/fleet/chdb_server.js" "$@"
	STORE=clickhouse://127.0.0.1:$PORT/dcprof
}

ask() {
	curl -sS --fail-with-body -G -X POST "http://127.0.0.1:$PORT/" --data-urlencode "query=$1"
}

# in_manual VERB USER: the statements, without their comments.
in_manual() {
	sed -nE "s/^    ($1 .*\\b$2\\b.*);.*/\\1/p" "$TESTS/../Documentation/fleet.md"
}

# serve_as USER: as a cluster of one shard. chdb has a single user and cannot store
# others, so that one is given the rights that the manual gives to USER, or else all.
serve_as() {
	local grants level
	grants=$(in_manual '(GRANT|REVOKE)' "$1" | sed -E "s#(.*) (TO|FROM) $1#<query>\\1</query>#")
	level=$(in_manual CREATE "$1" | sed -n 's/.*readonly = //p')
	echo "<clickhouse><profiles><default/><own><readonly>${level:-0}</readonly></own></profiles>
		<users><default><password/><profile>own</profile>${grants:+<grants>$grants</grants>}
		</default></users></clickhouse>" >users.xml
	# The port only makes the shard the server itself. Nothing listens on it.
	echo "<clickhouse><users_config>$PWD/users.xml</users_config><tcp_port>9000</tcp_port>
		<remote_servers><dcprof><shard><replica><host>127.0.0.1</host><port>9000</port></replica></shard></dcprof>
		</remote_servers></clickhouse>" >config.xml
	serve "--config-file=$PWD/config.xml"
}

refused() {
	run -22 ask "$1"
	assert_output --regexp 'ACCESS_DENIED|READONLY'
}

@test "a single server takes the same statements and gives the same answers" {
	serve
	record_hosts
	dcprof push --to "$STORE" all
	dcprof push --to "$STORE" --keep-for 3d all/web1
	assert_equal "$(in_store cold)" 4060
	same_answers_to_all
	ask 'INSERT INTO dcprof.sums (day) SELECT today() - 9'
	dcprof push --to "$STORE"
	assert_equal "$(ask 'SELECT uniqExact(day) FROM dcprof.sums')" 1
}

@test "with the manual's grants an agent can only push, and a reader can only ask" {
	record_hosts
	serve_as nobody
	dcprof push --to "$STORE" --keep-for 3d
	local statement
	while read -r statement; do
		ask "EXPLAIN AST $statement" >/dev/null
	done < <(in_manual '(CREATE|GRANT|REVOKE)' '(agent|reader)')

	serve_as agent
	run -0 dcprof push --to "$STORE" all
	refute_output --partial warning
	run -1 dcprof report "$STORE"
	assert_output --partial 'refuses this user'
	for statement in 'SELECT * FROM dcprof.sums' 'SELECT * FROM dcprof.frames_local' 'TRUNCATE TABLE dcprof.sums_local' \
		'INSERT INTO dcprof.settings_local (serial) SELECT 9'; do
		refused "$statement"
	done
	run -1 dcprof push --to "$STORE" --keep-for 1d
	assert_output --partial 'refuses this user'

	serve_as reader
	assert_equal "$(in_store cold)" 4060
	same_answers_to_all
	assert_equal "$(ask "SELECT groupArray(value) FROM dcprof.settings WHERE name = 'keep_days'")" "\"['3']\""
	run -1 dcprof push --to "$STORE" all
	assert_output --partial 'refuses this user'
	refused 'DROP TABLE dcprof.sums'
}
