#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Kernel modules and BPF programs that come and go during a recording.

load ../../common
load ../../backend

has_stack() {
	dcprof export --format folded --no-inline 2>/dev/null >folded
	grep -qE "$1" folded
}

# Emulated, the recorder takes seconds to read a new module's symbols.
works_until() {
	"${@:2}" 2>/dev/null
	has_stack "$1"
}

@test "modules and BPF programs that are gone again keep their own names, on both back ends" {
	modprobe -n brd 2>/dev/null || skip "this kernel has no such modules"
	local backend writes='^dd;.*vfs_write.*;brd_submit_bio_' reads='^dd;.*vfs_read.*;null_[a-z_]*_\[k\]'
	for backend in module perf; do
		# shellcheck disable=SC2034 # start_recorder reads it.
		RECORD=(dcprof record --backend "$backend" -e cpu-clock -F 199 --call-graph fp)
		rm -f log
		start_recorder -a
		modprobe brd rd_nr=1 rd_size=32768
		wait_until works_until "$writes" dd if=/dev/zero of=/dev/ram0 bs=1M count=32 oflag=direct
		rmmod brd
		modprobe null_blk
		wait_until works_until "$reads" dd if=/dev/nullb0 of=/dev/null count=5000 iflag=direct
		rmmod null_blk
		"$WORKLOADS/bpf" early late
		kill -INT "$RECORDER"
		wait "$RECORDER"

		assert has_stack "$writes"
		assert has_stack "$reads"
		refute has_stack '^dd;.*(vfs_write.*;null_|vfs_read.*;brd_)'
		assert_between "$(awk '/_early_\[k\] / { n += $NF } END { print n + 0 }' folded)" 5 80
		assert_between "$(awk '/_late_\[k\] / { n += $NF } END { print n + 0 }' folded)" 5 80
	done
}
