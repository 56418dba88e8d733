#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Generated code is named from perf-PID.map.

load ../common
load ../backend

@test "a map names generated code, written before it runs or only at exit" {
	local when
	for when in before after; do
		"${RECORD[@]}" -- "$WORKLOADS/jit" $when 'JS:*first a.js:1' second >pid
		rm "/tmp/perf-$(<pid).map"
		assert_between "$(symbol_total samples 'JS:*first a.js:1')" 30 130
		assert_between "$(symbol_total samples second)" 30 130
	done
}

@test "a process in a container has its own /tmp and its own pid" {
	needs_mounts
	cd "$WORKLOADS"
	"${RECORD[@]}" -o "$BATS_TEST_TMPDIR/dcprof.data" -- unshare --mount --pid --fork \
		sh -c 'mount -t tmpfs none /tmp && exec ./jit before one two three four five six seven boxed'
	assert_between "$(symbol_total samples boxed "$BATS_TEST_TMPDIR/dcprof.data")" 30 130
}

@test "a FIFO, a symlink or an old file in place of the map costs those names only" {
	echo '0 7fffffffffff planted' >planted
	local plant
	for plant in mkfifo "ln -s $PWD/planted" 'touch -d yesterday planted; cp -p planted'; do
		"${RECORD[@]}" -- sh -c "$plant /tmp/perf-\$\$.map; $WORKLOADS/split 50; exec $WORKLOADS/jit never one two" >pid
		rm "/tmp/perf-$(<pid).map"
		run -0 dcprof report -l
		assert_line --partial "perf-$(<pid).map is not used"
		assert_line --partial seventy
		refute_line --regexp ' planted$'
	done
}
