#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What the recorder itself must get right with the module. tests/vm/tool has the slower rest.

load ../common
load ../backend

@test "a command's orphan is profiled, and the recorder's helpers are not" {
	cp "$WORKLOADS"/twins/plain/{alpha,omega} .
	"${RECORD[@]}" --call-graph none --rotate 500ms -o folder --exec './omega 200; touch helped #' -- sh -c \
		'( (./alpha 200; touch orphaned) & ); until [ -e helped ] && [ -e orphaned ]; do sleep 0.3; done'
	run dcprof export --format folded folder
	assert_line --regexp '^alpha;'
	refute_line --regexp '^(omega|dcprof);'
}

@test "the module that users build has no debug parameter" {
	run ls /sys/module/dcprof/parameters
	assert_output $'idle_ms\nrows_mb\nstall_ms'
}

@test "samples that the module took and that never arrived are counted as lost" {
	UNSEEN=7 LD_PRELOAD=$WORKLOADS/altered_device.so run -0 \
		"${RECORD[@]}" --call-graph none -- "$WORKLOADS/split" 100
	assert_line --regexp '[1-9][0-9]* samples, 7 lost'
	run dcprof report
	assert_output --partial 'never arrived'
}
