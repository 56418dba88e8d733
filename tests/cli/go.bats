#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Go, where it leaves a goroutine's stack. tests/native has other versions and ways to link.

load ../common
load ../backend
load ../unwind/programs
load ../unwind/go

@test "C shows the goroutine that called it, and Go the C that called back" {
	assert_crosses "$WORKLOADS/go-crossing"
}

@test "stripped, it has the functions, inlining and lines of Go's own profile" {
	[[ ! ${DCPROF_GUEST:-} ]] || skip "it needs no back end"
	strip -o stripped "$WORKLOADS/go-crossing"
	assert_like_pprof go ./stripped
}
