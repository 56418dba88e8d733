#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A recording and an archive of each released format version opens, whole. tests/formats is never rewritten.

load ../common

@test "version 1" {
	export XDG_CACHE_HOME=$PWD/empty
	run --separate-stderr -0 dcprof export "$TESTS/formats/v1.data" --format folded --no-inline
	assert_output "$(<"$TESTS/formats/v1.folded")"
	assert_line --regexp ';main;left;hot 450$'
	run -0 jq -c '[.backend, .lost, .events[].name]' <(dcprof report "$TESTS/formats/v1.data" --format json)
	assert_output '["perf",0,"page-faults:u"]'
}

# opens_whole FILE: it is of tests/formats/tiny.c.
opens_whole() {
	export XDG_CACHE_HOME=$PWD/empty
	run --separate-stderr -0 dcprof export "$TESTS/formats/$1" --format folded -i touch
	assert_output 'tiny;[truncated];_start;left;touch 30
tiny;[truncated];_start;right;touch 10'
}

@test "version 2" {
	opens_whole v2.data
	assert_equal "$(dcprof report "$TESTS/formats/v2.data" label:service=web --format json | jq .samples)" 41
}

@test "archives of versions 1 and 2 have their samples and their code" {
	local archive
	for archive in v1.archive v2.archive; do
		opens_whole $archive
		run -0 dcprof annotate "$TESTS/formats/$archive" -a -i touch
		assert_line --regexp '^ +40 100.000 : +401015:.*movb'
	done
}

@test "version 1 is converted whole, and may stand in one file with version 2" {
	export XDG_CACHE_HOME=$PWD/empty
	dcprof import "$TESTS/formats/v1.data" -o converted
	run --separate-stderr -0 dcprof export converted --format folded --no-inline
	assert_output "$(<"$TESTS/formats/v1.folded")"
	cat "$TESTS"/formats/v{1,2}.data >both
	assert_equal "$(dcprof report both --format json | jq -c '[.samples, .lost]')" '[1087,0]'
}
