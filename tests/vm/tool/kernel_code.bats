#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Kernel modules and BPF programs that come and go during a recording.

load ../../common
load ../../backend

@test "modules and BPF programs that are gone again keep their own names, on both back ends" {
	modprobe -n brd 2>/dev/null || skip "this kernel has no such modules"
	local backend
	for backend in module perf; do
		dcprof record --backend $backend -e cpu-clock -F 499 --call-graph fp -- sh -ec "
			modprobe brd rd_nr=1 rd_size=65536; dd if=/dev/zero of=/dev/ram0 bs=1M count=64 oflag=direct; rmmod brd
			modprobe null_blk; dd if=/dev/nullb0 of=/dev/null count=5000 iflag=direct; rmmod null_blk
			$WORKLOADS/bpf early late"
		dcprof export --format folded >folded
		assert grep -q '^dd;.*blkdev_write_iter.*;brd_submit_bio_\[k\]' folded
		assert grep -q '^dd;.*blkdev_read_iter.*;null_[a-z_]*_\[k\]' folded
		refute grep -E 'blkdev_write_iter.*;null_|blkdev_read_iter.*;brd_' folded
		assert_between "$(awk '/_early_\[k\] / { n += $NF } END { print n + 0 }' folded)" 30 200
		assert_between "$(awk '/_late_\[k\] / { n += $NF } END { print n + 0 }' folded)" 30 200
	done
}
