#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What a store keeps and answers, and whom it lets in.

load ../common
load ../shape
load ../backend
load ../screen
load fleet

setup_file() {
	start_fleet --tls
}

teardown_file() {
	stop_fleet
}

setup() {
	enter_scratch
	new_store
}

teardown() {
	close_terminal
	stop_server
}

@test "a real program keeps its kernel frames, inlined frames and waits, and no kernel address" {
	mkdir all
	dcprof record -e cpu-clock -o all/cpu -- g++ -O1 -c -o /dev/null "$TESTS/workloads/programs/ledger.cpp" -std=c++20 -E
	dcprof record --off-cpu -o all/waits -- sh -c 'sleep 0.1; sleep 0.1'
	dcprof push --to "$STORE" all
	same_answer all export --format folded --weight period
	same_answer all report --group-by label:host,symbol --format csv
	same_answer all report --top-down --format csv
	assert_equal "$(sql 'SELECT countIf(greatest(position, start) >= 0x800000000000) FROM frames')" 0
}

@test "an interpreter's machinery counts for the program's function, as in the files" {
	mkdir all
	printf 'def settle():\n  return sum(i * i for i in range(3000000))\nsettle()\n' >ledger.py
	dcprof record -e cpu-clock -o all/python -- /usr/bin/python3 ledger.py
	dcprof push --to "$STORE" all
	same_answer all report -l --format csv
	same_answer all report -l --format csv --internals
	same_answer all report --group-by label:host,line --format csv
	same_answer all report --group-by time,image --format csv
	same_answer all export --format folded --weight period
}

@test "wall-clock time and locks are those of the files" {
	mkdir all
	dcprof record --backend bpf -o probe -- true || skip "this user or kernel has no BPF"
	dcprof record --wall -o all/python -- /usr/bin/python3 -c 'import threading
threads = [threading.Thread(target=lambda: sum(i for i in range(2000000))) for _ in range(3)]
for thread in threads: thread.start()'
	dcprof push --to "$STORE" all
	same_answer all export --format folded --weight period --event wall
	same_answer all report --event wall --group-by label:host,symbol --format csv
	local heaviest='[.. | objects | select(has("waiters"))][0] | [.name, (.waiters | length)]'
	run -0 dcprof report --locks --format json "$STORE"
	assert_equal "$(jq -c "$heaviest" <<<"$output")" "$(dcprof report --locks --format json all | jq -c "$heaviest")"
	assert_output --partial _PyRuntime
	run -1 dcprof report --wall "$STORE"
}

@test "generated code has one stack on all hosts, with its file and line" {
	command -v node >/dev/null || skip "node is not installed"
	mkdir all
	echo 'function spin() { let s = 0; for (let i = 0; i < 3e8; i++) s ^= i; return s } spin()' >spin.js
	dcprof record -e cpu-clock --label host=a -o all/a -- node --perf-basic-prof spin.js
	dcprof record -e cpu-clock --label host=b -o all/b -- node --perf-basic-prof spin.js
	dcprof push --to "$STORE" all
	same_answer all export --format folded --weight period
	same_answer all report --group-by line --format csv -i spin
	assert grep -q 'spin.js,1,' from-store
}

@test "a runtime's frames keep their kind, file and line" {
	command -v java >/dev/null || skip "java is not installed"
	mkdir all
	echo 'class Shop { static long total() { long s = 0; for (long i = 0; i < 1e9; i++) s ^= i * s + 1; return s; }
		public static void main(String[] a) { System.out.println(total()); } }' >Shop.java
	dcprof record -e cpu-clock -F 499 -o all/java -- java Shop.java
	dcprof push --to "$STORE" all
	same_answer all export --format folded --weight period
	assert grep -qF ';Shop.total_[j]' from-store
	same_answer all report --group-by line,label:host --format csv --focus Shop.total
	assert grep -q 'Shop.java,1,' from-store
}

@test "the page of a store shows its samples" {
	command -v chromium >/dev/null || skip "chromium is not installed"
	record_hosts
	dcprof push --to "$STORE" all
	dcprof export "$STORE" -o page.html
	chromium --headless --no-sandbox --disable-background-networking --user-data-dir="$PWD/browser" \
		--dump-dom "file://$PWD/page.html" 2>/dev/null | sed '/<script/,$d; s/<[^>]*>/ /g' >shown
	assert grep -qE '4,?060.*cold' shown
}

@test "the same program on more hosts adds no stack" {
	record_faults --label host=a -o a -- "$SHAPE"
	record_faults --label host=b -o b -- "$SHAPE"
	dcprof push --to "$STORE" a
	XDG_CACHE_HOME=$PWD/other dcprof push --to "$STORE" b
	assert_equal "$(sql "SELECT uniqExact(callers, leaf), uniqExact(source) FROM sums
		WHERE leaf GLOBAL IN (SELECT hash FROM frames WHERE symbol = 'cold')")" $'1\t2'
}

@test "names and labels stay text" {
	local label=$'k\'`"\\); DROP TABLE sums --=v\'); DROP TABLE sums; --\n\t\xff%00'
	mkdir all
	record_hostile --label "$label" -o all/hostile
	record_faults -o all/plain -- "$SHAPE" 1
	dcprof push --to "$STORE" all
	same_answer all export --format folded "label:$label"
	assert grep -qF 'onerror=alert(1)' from-store
	same_answer all report --group-by "label:${label%%=*},comm,symbol" --format json
}

@test "no command line reaches the store" {
	record_faults -- "$SHAPE" 1 worker hunter2
	dcprof info | grep -q hunter2
	dcprof push --to "$STORE" dcprof.data
	local table
	for table in pushes tasks sources images; do
		run -0 sql "SELECT * FROM $table"
		refute_output --partial hunter2
	done
}

@test "a window of time is widened to whole intervals, and then equals that of the files" {
	dcprof record -e cpu-clock -F 997 --rotate 3s --duration 11 -o spool -- \
		bash -c 'while :; do for i in {1..2000}; do :; done; sleep 0.05; done'
	dcprof push --to "$STORE" spool
	local edge
	edge=$(dcprof report spool --group-by time --step 10s --format json | jq -r '.events[0].rows[1].time | fromdate')
	same_answer spool report -l --format csv --since "@$edge"
	same_answer spool report --group-by label:host --format csv --until "@$edge"
	same_answer spool diff --format csv '{' --until "@$edge" '}' '{' --since "@$edge" '}'
	run -0 dcprof report "$STORE" --since "@$((edge + 9))"
	assert_output --partial 'a store has sums for each 10 s, so this is from'
}

@test "in a window of time, too, diff takes each host for a run" {
	record_hosts
	dcprof push --to "$STORE" all
	same_answer all diff --format csv --since 1h label:version=1 label:version=2
	run -0 dcprof diff "$STORE" label:version=1 label:version=2 --since 1h --format json
	assert_equal "$(jq -c '.events[0] | [.before_runs, .after_runs]' <<<"$output")" '[2,2]'
}

@test "the browser, the page and the other exports read a store, and what it lacks is refused" {
	record_hosts
	dcprof push --to "$STORE" all
	open_terminal 100 30 "dcprof view $STORE"
	expect ' 4060 .*cold'
	local name
	for name in page.html flame.svg cpu.pb.gz cpu.otlp; do
		dcprof export "$STORE" -o $name
		zgrep -aq touch_often $name
	done
	for name in 'export -f script' 'archive -o packed' 'report --pid 1' 'report --cpu 0' 'report --time 1s-'; do
		# shellcheck disable=SC2086
		run -1 dcprof $name "$STORE"
		assert_output --partial 'a store '
	done
	run -2 dcprof report "$STORE" all
}

@test "--keep-for drops old days from every shard, and keeps the rest" {
	record_hosts
	dcprof push --to "$STORE" all
	local shard
	for shard in 1 2; do
		sql 'INSERT INTO sums_local (day) SELECT today() - number - 1 FROM system.numbers LIMIT 5' $shard
	done
	dcprof push --to "$STORE" --keep-for 4d
	assert_equal "$(sql 'SELECT max(today() - day) FROM sums')" 4
	# The setting is the store's, so any later push applies it.
	sql 'INSERT INTO sums_local (day) SELECT today() - 9' 2
	dcprof push --to "$STORE" all/web1
	assert_equal "$(sql 'SELECT max(today() - day) FROM sums')" 4
	assert_equal "$(in_store cold)" 4060
}

@test "tables of a later version are left alone" {
	record_faults -- "$SHAPE"
	dcprof push --to "$STORE"
	sql "INSERT INTO settings_local VALUES (9, 'version', '2')"
	run -1 dcprof push --to "$STORE" dcprof.data
	assert_output --partial 'use a newer dcprof'
	run -1 dcprof report "$STORE"
	assert_equal "$(sql 'SELECT count() FROM sums')" 0
}

@test "TLS is verified" {
	record_faults -- "$SHAPE" 7
	local secure=${DCPROF_STORE_TLS%/*}/${STORE##*/}
	run -1 dcprof push --to "$secure" dcprof.data
	assert_output --partial 'cannot trust'
	export DCPROF_STORE_CA=$DCPROF_FLEET/ca.pem
	run -1 dcprof push --to "${secure/127.0.0.1/localhost}" dcprof.data
	assert_output --partial 'cannot trust'
	dcprof push --to "$secure" dcprof.data
	assert_equal "$(STORE=$secure in_store cold)" 7
}

@test "DCPROF_STORE_CA takes the place of the system's authorities" {
	unshare --mount true || skip "this user cannot mount"
	mkdir certs
	cp "$DCPROF_FLEET/ca.pem" "certs/$(openssl x509 -hash -noout -in "$DCPROF_FLEET/ca.pem").0"
	cp "$DCPROF_FLEET/ca.pem" certs/ca-certificates.crt
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout key.pem -out other.pem 2>/dev/null
	# shellcheck disable=SC2016 # for the inner shell
	local push=(unshare --mount sh -ec 'mount --bind certs /etc/ssl/certs; dcprof push --to "$1"' - "$DCPROF_STORE_TLS")
	"${push[@]}"
	DCPROF_STORE_CA=$PWD/other.pem run -1 "${push[@]}"
	assert_output --partial 'cannot trust'
}

@test "credentials come from a file or the environment, a reader cannot write, and no password shows" {
	local agent
	agent=$(<"$DCPROF_FLEET/agent")
	DCPROF_STORE_CREDENTIALS=$DCPROF_FLEET/agent record_faults --label host=a --push "$STORE" -- "$SHAPE" 7
	DCPROF_STORE_USER=agent DCPROF_STORE_PASSWORD=${agent#*:} dcprof export "$STORE" -o page.html
	dcprof info >info.txt
	run -1 grep "${agent#*:}" record.log page.html info.txt

	DCPROF_STORE_USER=agent DCPROF_STORE_PASSWORD=hunter2 run -1 dcprof report "$STORE"
	assert_output --partial 'refuses this user'
	refute_output --partial hunter2

	export DCPROF_STORE_CREDENTIALS=$DCPROF_FLEET/reader
	assert_equal "$(in_store cold label:host=a --group-by label:host)" 7
	run -1 dcprof push --to "$STORE" dcprof.data
	assert_output --partial 'refuses this user'
}
