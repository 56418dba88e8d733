#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Generated code is named, and unwound, from jit-PID.dump.

load ../common
load ../backend

# assert_dumped [INPUT]: the shares, lines and stacks of workloads/jitdump.c.
assert_dumped() {
	# In a guest, much of the time goes to starting the program and to interrupts.
	local among=("$@")
	[[ ! ${DCPROF_GUEST:-} ]] || among+=('lib-image:[jit]')
	assert_between "$(symbol_total percent first "${among[@]}")" 14 26
	assert_between "$(symbol_total percent second "${among[@]}")" 33 47
	assert_between "$(symbol_total percent third "${among[@]}")" 33 47
	run -0 dcprof export --format folded --no-inline "$@"
	assert_line --regexp '^jitdump[^;]*;_start;.*;main;run;second[^;]* [0-9]+$'
	assert_line --regexp '^jitdump[^;]*;_start;.*;main;run;third[^;]* [0-9]+$'
	run -0 dcprof report -l -g --details "$@"
	assert_output --regexp 'third.src:11'
}

@test "each function has its own time at an address, and keeps its name when it moves" {
	warm_cache_in_guest "$WORKLOADS/jitdump-nofp"
	"${RECORD[@]}" -- "$WORKLOADS/jitdump-nofp"
	rm jit-*.dump
	assert_dumped
}

@test "a dump that is written only at the end gives no wrong name" {
	"${RECORD[@]}" -- "$WORKLOADS/jitdump" late
	# The three at one address cannot be told apart by then. The one that has moved can.
	assert_between "$(symbol_total percent second)" 14 47
	assert_between "$(symbol_total percent first)" 0 26
	assert_between "$(symbol_total percent third)" 0 47
}

@test "a perf.data needs no perf inject, and what that makes is read too" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "it needs no back end"
	perf record -q -N --no-bpf-event -k monotonic -e cpu-clock:u -F 999 --call-graph dwarf -- "$WORKLOADS/jitdump-nofp"
	assert_dumped perf.data
	run perf --buildid-dir "$PWD/ids" inject --jit -i perf.data -o injected.data
	((status != 139)) || skip "this perf crashes in inject"
	assert_success
	rm jit-*.dump
	assert_between "$(symbol_total percent first injected.data)" 14 26
	assert_between "$(symbol_total percent third injected.data)" 33 47
}

@test "on another clock, only an address that one function has had is named" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "it needs no back end"
	perf record -q -N --no-bpf-event -e cpu-clock:u -F 999 -- "$WORKLOADS/jitdump"
	assert_between "$(symbol_total percent second perf.data)" 14 26
	run -0 dcprof report -l perf.data
	refute_line --regexp ' (first|third)$'
}

@test "dcprof stack has the names, lines and callers of a dump, and the names of a map" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "it needs no back end"
	in_background "$WORKLOADS/jitdump-nofp" park >parked
	wait_until stack_has "$PID" '^#0 .* third\+0x[0-9a-f]+ in \[jit\] at third.src:11$'
	run -0 dcprof stack --no-lines "$PID"
	assert_line -n 2 --regexp '^#1 .* run\+'
	assert_line -n 3 --regexp '^#2 .* main\+'

	in_background "$WORKLOADS/jit" anew mapped mapped mapped mapped mapped mapped mapped mapped >/dev/null
	wait_until stack_has "$PID" '^#0 .* mapped\+0x[0-9a-f]+ in \[jit\]$'
	rm "/tmp/perf-$PID.map"
}

stack_has() {
	dcprof stack "$1" | grep -qE "$2"
}
