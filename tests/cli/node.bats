#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# This machine's Node, or $NODE. tests/runtimes runs this on each version and back end.

load ../common
load ../backend
load ../runtimes/compiled

: "${NODE:=node}"
SOURCES=$TESTS/runtimes/node

setup() {
	[[ $(uname -m) == x86_64 && $("$NODE" --version) =~ ^v2[024]\. ]] ||
		skip "there is no Node 20, 22 or 24 for x86-64 here; make check-runtimes fetches them"
	enter_scratch
	# Reading Node's file for the first time takes as long as a short script runs.
	[[ -e $BATS_FILE_TMPDIR/warm.data ]] || "${RECORD[@]}" -o "$BATS_FILE_TMPDIR/warm.data" -- "$NODE" "$SOURCES/shop.js" 0.1
}

@test "node: whole stacks through inlined functions and C++, with true shares and lines" {
	"${RECORD[@]}" -- "$NODE" "$SOURCES/shop.js" 2 >truth
	fold
	assert_shares
	assert_whole ';(validate|Ledger.settle|compress)[; ]'
	assert_between "$(share ';node::Start.*;main;validate[; ]' ';validate[; ]')" 99 100
	# Where Node 24 inlines mix, its tables give half of that loop to validate, and --cpu-prof all of it.
	local least=90
	[[ $("$NODE" --version) != v24.* ]] || least=30
	assert_between "$(share ';main;validate;mix[; ]' ';validate[; ]')" $least 100
	assert_between "$(share ';compress;.*;processChunkSync;.*;deflate' ';compress[; ]')" 80 100
	assert_hottest_line mix 'the loop of mix'
}

@test "node: the interpreter alone, in a worker, attached to" {
	in_background "$NODE" --max-lazy --no-opt --no-maglev --no-sparkplug -e \
		'new (require("worker_threads").Worker)(process.argv[1], {argv: [60]})' "$SOURCES/shop.js" 2>log
	wait_until grep -q ready log
	"${RECORD[@]}" -p "$PID" --duration 1.5
	fold
	assert_between "$(share ';start_thread;.*;main;(validate|.*;Ledger.settle|Ledger.settle|compress)' .)" 95 100
}

@test "node: without a call graph, compiled functions have their names" {
	"${RECORD[@]}" --call-graph none -- "$NODE" "$SOURCES/shop.js" 0.7 >truth
	fold
	assert_between "$(share '^[^;]*;(mix|validate|Ledger.settle) ' .)" 35 80
}

@test "node: no wrong name while functions are freed and moved without pause" {
	"${RECORD[@]}" -- "$NODE" --expose-gc --compact-on-every-full-gc "$SOURCES/churn.js" 2 4
	fold
	assert_no_wrong_name
}

@test "node: stack has the lines of V8's own trace, in every tier" {
	in_background "$NODE" --allow-natives-syntax --sparkplug "$SOURCES/parked.js" >truth
	wait_until grep -q ready truth
	wait_until grep -q '^State:.*sleeping' "/proc/$PID/status"
	run -0 --separate-stderr dcprof stack "$PID"
	refute_line --partial '[truncated]'
	assert_equal "$(sed -nE 's|^#[0-9]+ +(0x[0-9a-f]+ )?(.*) in \[javascript\] at .*/parked.js:|\2 |p' <<<"$output")" \
		"$(grep -v ready truth)"
}

@test "node: a short life in a container" {
	needs_mounts
	in_container "$SOURCES" "$NODE" /mnt/shop.js 0.2
	fold
	assert_between "$(share ';main;(validate|.*Ledger.settle|compress)' .)" 30 100
}
