#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A recording of each released format version opens, whole. tests/formats is never rewritten.

load ../common

@test "version 1" {
	export XDG_CACHE_HOME=$PWD/empty
	run --separate-stderr -0 dcprof export "$TESTS/formats/v1.data" --format folded --no-inline
	assert_output "$(<"$TESTS/formats/v1.folded")"
	assert_line --regexp ';main;left;hot 450$'
	run -0 jq -c '[.backend, .lost, .events[].name]' <(dcprof report "$TESTS/formats/v1.data" --format json)
	assert_output '["perf",0,"page-faults:u"]'
}
