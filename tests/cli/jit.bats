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

# Each of the two has about half of the samples in generated code.
assert_halves() {
	local all name
	all=$(dcprof report --format json | jq '[.events[0].rows[] | select(.image | startswith("[jit")).samples] | add')
	for name; do
		assert_between $((100 * $(symbol_total samples "$name") / all)) 35 60
	done
}

@test "a map that is written again in place, at any size, names each function for its own time" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "an emulated recorder can be behind for as long as a function runs"
	local second
	for second in b two much_longer_than_the_first; do
		"${RECORD[@]}" -- "$WORKLOADS/jit" anew one $second >pid
		rm "/tmp/perf-$(<pid).map"
		assert_halves one $second
	done
}

# assert_generated [INPUT]: `jit ... one two` has its names, and its stacks.
assert_generated() {
	local name
	for name in one two; do
		assert_between "$(symbol_total samples $name "$@")" 30 130
	done
	run -0 dcprof export --format folded "$@"
	assert_line --regexp '^jit;_start;.*;main;run;two[^;]* [0-9]+$'
	run -0 dcprof report -l "$@"
	refute_output --regexp 'overwritten|may not be read|not on this machine|no valid ELF'
}

@test "code that is written to a memfd or a file after it was mapped has names and stacks" {
	local memory when
	for memory in memfd:before memfd:after file:after unlinked:after; do
		echo "$memory" && when=${memory#*:}
		"${RECORD[@]}" -- "$WORKLOADS/jit" -m "${memory%:*}" "$when" one two >pid
		rm "/tmp/perf-$(<pid).map"
		assert_generated
	done
}

@test "an ordinary user, who may not open a memfd, gets its names too" {
	[[ $BACKEND == perf ]] || skip "the module is for root"
	needs_root "changing the user"
	local public
	public=$(mktemp -d /tmp/dcprof-test.XXXXXX)
	cp "$(command -v dcprof)" "$WORKLOADS/jit" "$public" && chmod 777 "$public"
	DCPROF_CACHE_SIZE=0 setpriv --reuid 65534 --regid 65534 --clear-groups \
		"$public/dcprof" record -e cpu-clock:u -F 999 -o "$public/data" -- "$public/jit" -m memfd after one two >pid
	mv "$public/data" dcprof.data
	rm -r "/tmp/perf-$(<pid).map" "$public"
	assert_generated
}

@test "a perf.data of such code has them too" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "it needs no back end"
	local memory
	for memory in memfd file unlinked; do
		perf record -q -N --no-bpf-event -e cpu-clock:u -F 999 --call-graph dwarf -o perf.data -- \
			"$WORKLOADS/jit" -m $memory after one two >pid
		dcprof import -o $memory.data perf.data
		rm "/tmp/perf-$(<pid).map"
		assert_generated $memory.data
	done
}
