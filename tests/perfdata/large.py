#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes a perf.data that is large in a chosen way, to show how time and memory grow."""

import argparse
import sys
from collections.abc import Iterator

import perf_file as pf
from perf_file import Event, Format, Where

START = 0x7F0000000000
CPUS = 4


def records(form: Format, options: argparse.Namespace) -> Iterator[bytes]:
    def sample(number: int) -> bytes:
        # The digits of a stack's number, to base 32, choose its four callers.
        stack = number * 7919 % options.stacks
        chain = [START + 64 * (32 * level + (stack >> 5 * level & 31)) + 1 for level in range(4)]
        at = Where(2 * number + 2, pid(number), number % CPUS)
        return form.sample(at, START, [pf.USER_CHAIN, START, *chain], stack_room=options.padding)

    def pid(number: int) -> int:
        return 1000 + int(number * options.processes // options.samples)

    def births(number: int) -> Iterator[bytes]:
        if number == 0 or pid(number) != pid(number - 1):
            at = Where(2 * number + 1, pid(number), number % CPUS)
            yield form.exit(Where(at.time, at.pid - 1, at.cpu))
            yield form.fork(Where(at.time, 1, at.cpu), at.pid)
            yield form.exec(at, "large")
            yield form.mapping(at, START, 1 << 20, options.image, 0x1000)

    size = max(CPUS, (1 << 20) // len(sample(0)) // CPUS * CPUS)
    for first in range(0, options.samples, size):
        for cpu in range(CPUS):
            numbers = range(first + cpu, min(first + size, options.samples), CPUS)
            for number in reversed(numbers) if options.backward else numbers:
                yield from births(number)
                yield sample(number)
        if not options.no_rounds:
            yield form.round()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, required=True)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--stacks", type=int, default=1, help="distinct ones; at most 2**20")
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
