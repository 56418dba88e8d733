#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The portable file, on systems that have none of its libraries. Slow: "make check-distros".

load ../common

TOP=${TESTS%/*}

setup_file() {
	make -s -C "$TOP" portable
}

# These keep the user's cache: the kernel and apt's indexes are in it.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p root/work
	cp "$TOP/build/portable/dcprof" root/work
	gcc -O2 -g -gz -static -fno-optimize-sibling-calls -o root/work/app "$TESTS/workloads/split.c"
}

SESSION='./dcprof record --backend perf -e cpu-clock -F 499 -- ./app
	./dcprof report -l -i seventy,thirty
	./dcprof archive
	./dcprof annotate dcprof.archive -a -i seventy
	./dcprof export --format folded
	./dcprof export -o out.pb.gz'

assert_session_worked() {
	assert_between "$(awk '$3 == "app" && $4 == "seventy" { print $2 }' <<<"$output")" 60 80
	assert_line --regexp '^app;_start;.*;main;.*seventy.*_\[i\] [0-9]+$'
	assert_line --regexp '[[:space:]]j(n?e|n?[bl]e?) '
}

# works_on SUITE: in a root with a shell and what that needs.
works_on() {
	((EUID == 0)) || skip "entering a root needs root"
	bash -ec '. "$1/common.sh"; . "$1/debian.sh"; debian_merge_usr "$3"; debian_open "$2" amd64
		debian_unpack_closure "$3" dash' bash "$TOP/scripts/lib" "$1" "$PWD/root"
	assert_equal "$(find root -name 'libdw*' -o -name 'libfmt*')" ''
	run -0 "$TESTS/distros/in-root" "$PWD/root" "cd /work; $SESSION"
	assert_session_worked
}

@test "it needs no library, and has libpfm4's names of events" {
	run -0 readelf --dynamic --program-headers root/work/dcprof
	refute_output --regexp 'NEEDED|INTERP'
	LIBPFM_FORCE_PMU=skl run -0 root/work/dcprof ophelp --extra-mask UOPS_ISSUED:STALL_CYCLES
	assert_output $((1 << 24 | 1 << 23))
}

@test "it works on an empty Debian 11" {
	works_on bullseye
}

@test "it works on an empty sid" {
	works_on sid
}

@test "it works on Linux 5.10, through perf events" {
	run -0 env DCPROF_VM_BUILD=none "$TOP/scripts/vm-run" --kernel 5.10 -- \
		sh -ec "uname -r; cp $PWD/root/work/* /tmp; cd /tmp; $SESSION"
	assert_line --regexp '^5\.10\.'
	assert_session_worked
}
