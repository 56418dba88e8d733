#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes a perf.data with a sample at each of some offsets in a file, or addresses in a kernel."""

import argparse
import sys

import perf_file as pf
from perf_file import Event, Format, Where

START = 0x7F0000000000


class OtherMachine(Format):
    machine = "x86_64"

    def features(self) -> dict[int, bytes]:
        return super().features() | {6: self.string(self.machine)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machine", default="x86_64")
    parser.add_argument("--stext", help="where the kernel's text began; FILE is then its build id")
    parser.add_argument("--chain", action="store_true", help="the kernel's places are one sample's")
    parser.add_argument("file")
    parser.add_argument("places", nargs="+", help="in hex")
    options = parser.parse_args()

    form = OtherMachine([Event("cpu-clock", 0, 1)])
    form.machine = options.machine
    places = [int(place, 16) for place in options.places]
    if options.stext:
        text, name = int(options.stext, 16), "[kernel.kallsyms]"
        build_id = form.pack("i", -1) + bytes.fromhex(options.file).ljust(24, b"\0")
        mapping = form.pack("iIQQQ", -1, 0, text, 1 << 20, text) + form.text(name + "_stext")
        records = [form.record(67, build_id + form.text(name, 4), pf.KERNEL),
                   form.side_record(1, mapping, Where(1, 0), pf.KERNEL)]
        form.fields |= pf.CALLCHAIN if options.chain else 0
        for chain in [places] if options.chain else [[place] for place in places]:
            records.append(form.sample(Where(2, 10), chain[0], [pf.KERNEL_CHAIN, *chain],
                                       misc=pf.KERNEL))
    else:
        records = [form.mapping(Where(1, 10), START, 1 << 30, options.file)]
        records += [form.sample(Where(2, 10), START + place) for place in places]
    form.write_pipe(sys.stdout.buffer, records)


if __name__ == "__main__":
    main()
