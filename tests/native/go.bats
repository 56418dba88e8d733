#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Go from Debian and conda-forge, linked in each way. Slow: "make check-unwind".

load ../common
load ../backend
load ../unwind/programs
load ../unwind/go

# check_go GO
check_go() {
	export GOCACHE=$DCPROF_BUILD/go GOFLAGS=-buildvcs=false CGO_ENABLED=1 CC=gcc
	local flags root
	for flags in '' '-ldflags=-s -w' -buildmode=pie; do
		echo "$($1 version) $flags"
		(cd "$UNWIND_SOURCES/crossing" && $1 build ${flags:+"$flags"} -o "$BATS_TEST_TMPDIR/crossing")
		[[ $flags != *pie ]] || strip crossing
		assert_crosses ./crossing
		assert_like_pprof "$1" ./crossing
	done
	root=$($1 env GOROOT)
	$1 build -ldflags='-s -w' -o gofmt cmd/gofmt
	"${RECORD[@]}" -- ./gofmt -l "$root"/src/{net,runtime}/ >/dev/null || true
	note "$($1 version): $(share_of_stacks truncated)% of gofmt's stacks are cut"
	assert_between "$(share_of_stacks truncated)" 0 "${MOST_CUT:-1}"
}

# from_conda PACKAGE: sets $GO.
from_conda() {
	command -v micromamba >/dev/null || skip "micromamba is not installed"
	local env=$DCPROF_BUILD/conda/${1//=/-}
	[[ -d $env ]] || MAMBA_ROOT_PREFIX=$DCPROF_BUILD/conda micromamba create -qy -p "$env" --override-channels -c conda-forge "$1"
	GO=$env/bin/go
}

@test "Debian's Go" {
	# Before 1.21 the write barrier makes no frame, and a chain of frame pointers skips its caller.
	MOST_CUT=2.5 check_go go
}

@test "Go 1.21" {
	from_conda go-nocgo=1.21
	check_go "$GO"
}

@test "the newest Go" {
	from_conda go-nocgo
	check_go "$GO"
}
