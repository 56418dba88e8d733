#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The parts of scripts/check and scripts/lint that decide what has failed.

load ../common

# tally STATUS LINE...
tally() {
	printf '%s\n' "${@:2}" |
		awk -v suite=s -v status="$1" -v counts=counts -f "$TESTS/../scripts/lib/tally.awk" >/dev/null
	cat counts
}

# layers FILE HEADER
layers() {
	mkdir -p "userspace/${1%/*}"
	echo "#include $2" >"userspace/$1"
	awk -v ABI_HEADERS='dcprof.h unwind/step.h' -f "$TESTS/../scripts/lib/layers.awk" "userspace/$1"
}

@test "a suite's passes, failures and skips are counted" {
	assert_equal "$(tally 1 1..3 'ok 1 a' 'not ok 2 b' 'ok 3 c # skip why')" '1 1 1'
	assert_equal "$(tally 0 'ok 1 a' 1..1)" '1 0 0'
	assert_equal "$(tally 0 'skipped: why' 'ok 1 a' 'ok 2 b' 1..2)" '1 0 1'
	assert_equal "$(tally 1 'skipped: why' 'not ok 1 a' 'ok 2 b' 1..2)" '1 1 0'
}

@test "a suite fails if it is empty, cut short, or ends badly after its tests passed" {
	assert_equal "$(tally 0 1..0)" '0 1 0'
	assert_equal "$(tally 0 1..2 'ok 1 a')" '1 1 0'
	assert_equal "$(tally 0 'ok 1 a')" '1 1 0'
	assert_equal "$(tally 125 1..1 'ok 1 a')" '1 1 0'
}

@test "a private name that two files of a folder define is found" {
	local units=$TESTS/../scripts/lib/units.awk
	mkdir a b
	printf 'namespace {\nint twice(int n) {\n}\n}  // namespace\nint shared() {\n' | tee a/one.cpp a/two.cpp >b/one.cpp
	run -0 awk -f "$units" a/one.cpp b/one.cpp
	run -1 awk -f "$units" a/one.cpp a/two.cpp
	assert_output 'a/two.cpp:2: twice is also defined in a/one.cpp; share it, or rename one'
}

@test "an include that goes up a layer is found" {
	run -0 layers source/module/a.cpp '<dcprof.h>'
	run -0 layers source/module/a.cpp '"source/perf/b.h"'
	run -0 layers report/a.cpp '"binary/image.h"'
	run -1 layers store/a.cpp '"binary/image.h"'
	assert_output 'userspace/store/a.cpp:1: store may not include binary/image.h'
	run -1 layers report/a.cpp '"unwind/step.h"'
	run -1 layers base/a.cpp '"../cli/options.h"'
	run -1 layers misc/a.cpp '<vector>'
}
