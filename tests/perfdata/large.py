#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes a perf.data that is large in a chosen way, to show how time and memory grow."""

import argparse
import struct
import sys
from collections.abc import Iterator

import perf_file as pf
from perf_file import Event, Format, Where

START = 0x7F0000000000
CPUS = 4


def records(form: Format, options: argparse.Namespace) -> Iterator[bytes]:
    tower = [START + 1] * options.depth
    # Format.sample() takes 30 microseconds, so one sample is patched over and over.
    model = bytearray(form.sample(Where(0, 0), START, [pf.USER_CHAIN, START, *tower, 0, 0, 0, 0],
                                  stack_room=options.padding))
    set_who = struct.Struct("<IIQQI").pack_into  # The pid, tid, time, id and CPU.
    set_callers = struct.Struct("<4Q").pack_into
    callers = [START + 64 * place + 1 for place in range(4 * 32)]

    def sample(number: int, pid: int) -> bytes:
        set_who(model, 16, pid, pid, 2 * number + 2, 1, number % CPUS)
        if options.stacks > 1:
            # The digits of a stack's number, to base 32, choose its four callers.
            stack = number * 7919 % options.stacks
            set_callers(model, 80 + 8 * options.depth,
                        callers[stack & 31], callers[32 + (stack >> 5 & 31)],
                        callers[64 + (stack >> 10 & 31)], callers[96 + (stack >> 15 & 31)])
        return bytes(model)

    def birth(at: Where) -> Iterator[bytes]:
        yield form.exit(Where(at.time, at.pid - 1, at.cpu))
        yield form.fork(Where(at.time, 1, at.cpu), at.pid)
        yield form.exec(at, "large")
        yield form.mapping(at, START, 1 << 20, options.image, 0x1000)

    size = max(CPUS, (1 << 20) // len(model) // CPUS * CPUS)
    for first in range(0, options.samples, size):
        for cpu in range(CPUS):
            numbers = range(first + cpu, min(first + size, options.samples), CPUS)
            for number in reversed(numbers) if options.backward else numbers:
                process, rest = divmod(number * options.processes, options.samples)
                if rest < options.processes:
                    yield from birth(Where(2 * number + 1, 1000 + process, cpu))
                yield sample(number, 1000 + process)
        if not options.no_rounds:
            yield form.round()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, required=True)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--stacks", type=int, default=1, help="distinct ones; at most 2**20")
    parser.add_argument("--depth", type=int, default=0, help="more frames on top of each stack")
    parser.add_argument("--padding", type=int, default=0, help="bytes of unused stack in a sample")
    parser.add_argument("--image", default="/nowhere/large", help="its code begins at 0x1000")
    parser.add_argument("--no-rounds", action="store_true")
    parser.add_argument("--backward", action="store_true", help="as from an overwriting ring")
    parser.add_argument("output", help="- for a pipe")
    options = parser.parse_args()

    form = Format([Event("cpu-clock:u", 0, 1)])
    form.fields |= (pf.CALLCHAIN if options.stacks > 1 else 0) | (
        pf.STACK_USER if options.padding else 0)
    if options.output == "-":
        form.write_pipe(sys.stdout.buffer, records(form, options))
    else:
        with open(options.output, "wb") as out:
            form.write_file(out, records(form, options), form.features())


if __name__ == "__main__":
    main()
