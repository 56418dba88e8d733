#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""module_sample.py PATH BUILD-ID OFFSET: writes a perf.data with one sample in a kernel module."""

import sys

import perf_file as pf

START = 0xFFFFFFFFC0000000


def main() -> None:
    path, build_id, offset = sys.argv[1:]
    form = pf.Format([pf.Event("cpu-clock", 0, 1)])
    listed = form.pack("i", -1) + bytes.fromhex(build_id).ljust(24, b"\0")
    mapping = form.pack("iIQQQ", -1, 0, START, 1 << 20, 0) + form.text(path)
    form.write_pipe(sys.stdout.buffer, [
        form.record(67, listed + form.text(path, 4), pf.KERNEL),
        form.side_record(1, mapping, pf.Where(1, 0), pf.KERNEL),
        form.sample(pf.Where(2, 10), START + int(offset, 16), misc=pf.KERNEL)])


if __name__ == "__main__":
    main()
