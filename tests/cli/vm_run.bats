#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The guest runner itself: a harness that hid a fault would pass every other test.
# shellcheck disable=SC2016,SC2154 # the guest expands its commands; bats sets $stderr

load ../common

vm_run() {
	DCPROF_VM_BUILD=none "$TESTS/../scripts/vm-run" "$@"
}

setup_file() {
	vm_run true
}

# Unlike other tests, these keep the user's cache: the kernels are in it.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "vm-run passes on arguments, both streams and the status, and leaves nothing running" {
	mkdir 'a, b'
	run -7 --separate-stderr vm_run --cpus 2 --share 'a, b' -- sh -c '
		printf "[%s]" "$@" "$PWD" "$(id -u)"
		echo complaint >/dev/stderr
		echo kept >"a, b/file"
		touch "$HOME/scratch" /tmp/scratch || exit 1
		touch elsewhere 2>/dev/null && exit 1
		sleep 1000 &
		exit 7' sh '' 'two words' $'it\'s\n$HOME' '*'
	assert_output $'[][two words][it\'s\n$HOME][*]'"[$(pwd -P)][0]"
	assert_equal "$stderr" complaint
	assert_equal "$(<'a, b/file')" kept
	assert [ ! -e "$HOME/scratch" ]
}

@test "vm-run loses no byte of a long output" {
	assert_equal "$(vm_run -- head -c 1000000 /bin/bash | cksum)" "$(head -c 1000000 /bin/bash | cksum)"
}

@test "a kernel warning fails the run although the command succeeds" {
	run -125 vm_run -- sh -c 'echo "<4>WARNING: CPU: 0 PID: 1 at test.c:1" >/dev/kmsg'
	assert_output --partial 'test.c:1'
	assert_output --partial "kernel reported a fault"
}

@test "a guest that vanishes fails the run" {
	run -125 vm_run -- sh -c 'echo b >/proc/sysrq-trigger'
	assert_output --partial 'lost the guest'
}

@test "vm-run refuses wrong usage before it starts anything" {
	run -2 vm_run --kernel 2.6 -- true
	run -2 vm_run --arch vax -- true
	run -2 vm_run --cpus 0 -- true
	run -2 vm_run --share missing -- true
	run -2 vm_run --kernel
	run -2 vm_run --
}
