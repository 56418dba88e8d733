#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""timed.py OUTPUT START UPTIME PERIOD PID:COUNT...: writes cpu-clock samples at known times.

They follow each other by PERIOD milliseconds from the Unix time START, on a host that has been up
for UPTIME seconds. Each process runs in /nowhere/appPID, and 0 is the idle task.
"""

import sys

import perf_file as pf
from perf_file import Event, Format, Where

SECOND = 10**9
CODE = 0x400000
SAMPLE_TIMES, CLOCK = 21, 29


def main() -> None:
    start, first = int(sys.argv[2]) * SECOND, int(sys.argv[3]) * SECOND
    period = int(sys.argv[4]) * 10**6
    form = Format([Event("cpu-clock", 0, 1)], host=f"up-{sys.argv[3]}")
    records = []
    time = first
    for part in sys.argv[5:]:
        pid, count = map(int, part.split(":"))
        if pid != 0:
            records.append(form.exec(Where(time, pid), f"app{pid}"))
            records.append(form.mapping(Where(time, pid), CODE, 4096, f"/nowhere/app{pid}"))
        for _ in range(count):
            records.append(form.sample(Where(time, pid), CODE if pid else 2**64 - 2**30,
                                       period=period, misc=pf.USER if pid else pf.KERNEL))
            time += period
    features = form.features()
    features[SAMPLE_TIMES] = form.words(first, time - period)
    features[CLOCK] = form.pack("II", 1, 1) + form.words(start, first)
    with open(sys.argv[1], "wb") as out:
        form.write_file(out, records, features)


if __name__ == "__main__":
    main()
