#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's PostgreSQL under pgbench, whose connections are open before the profilers attach.
#
# A thread's own timer, which perf -p uses, stops around each context switch, so it cannot see one
# and shifts samples to the code after it. Plain pgbench switches so often that this shows. So only
# a guest, where perf may sample whole CPUs, runs it plain; elsewhere reports are mixed in.

load ../common
load real

PATH=$(echo /usr/lib/postgresql/*/bin):$PATH

start_server() {
	as postgres initdb --no-sync -A trust -D data >/dev/null
	as postgres pg_ctl -w -D data -l server.log -o "-c listen_addresses= -k $PUBLIC" \
		-o "-c fsync=off -c autovacuum=off -c max_parallel_workers_per_gather=0" start
	SERVER=$(head -1 data/postmaster.pid)
	export SERVER PGHOST=$PUBLIC PGUSER=postgres
	pgbench -q -i -s 2
}

stop_server() {
	as postgres pg_ctl -D "$PUBLIC/data" -m immediate stop
}

sessions() {
	psql -Atc "select count(*) from pg_stat_activity where application_name = 'pgbench'"
}

# Leaves pgbench stopped, with its connections open.
connect() {
	echo 'select bid, count(distinct abalance), max(filler) from pgbench_accounts where aid % 7 = 0 group by 1' >report.sql
	local scripts=(-b tpcb-like)
	[[ ${DCPROF_GUEST:-} ]] || scripts+=(-f report.sql)
	pgbench -n -c 4 -T 600 "${scripts[@]}" >/dev/null 3>&- &
	LOAD=$!
	until (($(sessions) == 4)); do
		kill -0 $LOAD
		sleep 0.1
	done
	kill -STOP $LOAD
	# perf refuses a list with a process that has ended, such as that last query's.
	while pgrep -P "$SERVER" -f 'postgres postgres' | awk 'END { exit NR == 4 }'; do sleep 0.1; done
}

load_server() {
	kill -CONT "$LOAD"
	sleep 10
	kill -KILL "$LOAD"
	wait "$LOAD" 2>/dev/null || true
}

@test "as root, -p of the postmaster agrees with perf" {
	connect
	record_both root cpu-clock -p "$SERVER"
	assert_agreement
}

# bats test_tags=whole_system
@test "on both back ends, -p of the postmaster agrees with perf -a" {
	needs_guest
	insmod "$DCPROF_KO"
	for backend in module perf; do
		connect
		RATE=499 PEER_TARGET=-a record_both root cpu-clock --backend $backend -F 523 -p "$SERVER"
		assert_agreement
		rm ready finished log
	done
	rmmod dcprof
}

@test "as its own user, -p of the postmaster agrees with perf" {
	connect
	record_both postgres cpu-clock:u -p "$SERVER"
	assert_agreement
}

@test "count -p agrees with the kernel's own accounts" {
	connect
	used() {
		for pid in $(server_pids | tr , ' '); do cut -d' ' -f1 "/proc/$pid/schedstat"; done | paste -sd+ | xargs -I{} bash -c 'echo $(({}))'
	}
	before=$(used)
	run -0 dcprof count -b -e task-clock -p "$SERVER" -- sh -c "kill -CONT $LOAD; sleep 3; kill -STOP $LOAD; sleep 0.3"
	assert_between $((100 * $(cut -d, -f2 <<<"$output") / ($(used) - before))) 90 110
	kill -KILL "$LOAD"
}

@test "--off-cpu shows a session that was already waiting for a lock" {
	psql -qc 'begin; lock pgbench_branches; select pg_sleep(6)' >/dev/null 3>&- &
	until [[ $(psql -Atc "select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == 1 ]]; do sleep 0.1; done
	psql -qc 'select * from pgbench_branches' >/dev/null 3>&- &
	until [[ $(psql -Atc "select count(*) from pg_stat_activity where wait_event_type = 'Lock'") == 1 ]]; do sleep 0.1; done
	dcprof record --off-cpu -p "$SERVER" --duration 2
	assert_between "$(dcprof export --format folded --weight period event:off-cpu |
		awk '/;LockAcquireExtended;.*;ProcSleep;/ { sum += $NF } END { print sum }')" 1.9e9 2.3e9
}

@test "--locks shows the waits for rows and for the WAL under pgbench, and who ended them" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "it is for BPF on the host"
	dcprof record --wall -F 499 -p "$SERVER" -- pgbench -n -c 16 -j 2 -T 6 >/dev/null
	dcprof report --locks
	dcprof export --format folded --no-inline --weight period --event wake-up >stacks
	waited() { awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { printf "%.0f\n", sum }' stacks; }
	# Sixteen clients update two rows of branches, so most of their 96 s goes to waiting for those.
	assert_between "$(waited ';heap_update;.*;ProcSleep;.*;.lock._.k.;.woken by postgres._.k.;.*;ProcLockWakeup;')" 10e9 96e9
	assert_between "$(waited ';XLog(Flush|Insert[^;]*);.*PGSemaphoreLock;.*;.lock._.k.;.woken by postgres._.k.;.*;LWLockRelease')" 1e5 96e9
}
