#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""story.py FORM[,FORM...] OUTPUT: writes one short recording in the given form.

Two CPUs write in turn, so each sample belongs to its image only if records are put in order:

    cpu-clock    first.so 3, second.so 5, third 2
    page-faults  second.so 4
    lost         7
"""

import os
import sys
from collections.abc import Callable

import perf_file as pf
from perf_file import Event, Format, Where

START = 0x7F0000010000
BUILD_IDS = {"/nowhere/first.so": "11" * 20, "/nowhere/second.so": "22" * 16}
EVERY_FIELD = (1 << 22) - 1 & ~pf.READ

FORMS: dict[str, dict[str, object]] = {
    "big-endian": {"order": ">"},
    "32-bit": {"long_bits": 32},
    "old-magic": {"magic": b"PERFFILE"},
    "odd-sizes": {"alignment": 1},
    "mmap1": {"mmap2": False},
    "every-field": {"fields": EVERY_FIELD},
    "identifier": {"fields": pf.IDENTIFIER | pf.IP | pf.TID | pf.TIME},
    "unordered": {"sample_id_all": False},
}
OTHER_FORMS = {"plain", "pipe", "folder", "zstd", "zstd2", "no-rounds", "no-features", "unknown",
               "aux", "deferred"}


def story(form: Format, deferred: bool) -> list[tuple[Where, bytes]]:
    told: list[tuple[Where, bytes]] = []

    def tell(at: Where, write: Callable[[Where], bytes]) -> None:
        told.append((at, write(at)))

    def samples(time: int, pid: int, cpu: int, count: int, event: int = 1) -> None:
        chain = [pf.USER_CHAIN, START + 0x10, START + 0x21]
        for step in range(count):
            at = Where(time + step, pid, cpu, event)
            if deferred:
                tell(at, lambda at: form.sample(at, START + 0x10, [pf.DEFERRED_CHAIN, 99]))
                tell(at, lambda at: form.side_record(22, form.words(99, 2, *chain[1:]), at))
            else:
                tell(at, lambda at: form.sample(at, START + 0x10, chain, stack_room=16))

    tell(Where(100, 10, 1), lambda at: form.exec(at, "parent"))
    tell(Where(110, 10, 1), lambda at: form.mapping(at, START, 4096, "/nowhere/first.so"))
    samples(120, 10, 0, 2)
    tell(Where(130, 10, 0), lambda at: form.fork(at, 11))
    tell(Where(200, 10, 1), lambda at: form.mapping(at, START, 4096, "/nowhere/second.so"))
    samples(210, 10, 0, 5)
    samples(220, 11, 1, 1)
    samples(230, 10, 0, 4, event=2)
    tell(Where(300, 11, 1), lambda at: form.exec(at, "child"))
    tell(Where(310, 11, 1), lambda at: form.mapping(at, START, 4096, "/nowhere/third"))
    samples(320, 11, 0, 2)
    tell(Where(330, 11, 0), lambda at: form.lost(at, 7))
    tell(Where(340, 11, 0), form.exit)
    return told


def in_rounds(form: Format, told: list[tuple[Where, bytes]], marked: bool) -> list[bytes]:
    """CPU 1 is a round late, which is as late as perf allows."""
    records = []
    for number in range(1, 5):
        for cpu in (0, 1):
            records += [data for at, data in told if at.cpu == cpu and at.time // 100 == number - cpu]
        records += [form.round()] if marked else []
    return records


def main() -> None:
    names, path = set(sys.argv[1].split(",")), sys.argv[2]
    form = Format([Event("cpu-clock:u", 0, 1), Event("page-faults:u", 2, 2)])
    for name in names - OTHER_FORMS:
        vars(form).update({"attr_size": int(name[5:])} if name.startswith("attr-") else FORMS[name])
    form.fields |= pf.CALLCHAIN if "deferred" in names else 0

    told = story(form, "deferred" in names)
    records = in_rounds(form, told, "no-rounds" not in names)
    features = form.features()
    features[2] = b"".join(form.build_id(*entry) for entry in BUILD_IDS.items())
    if "unordered" in names:
        records = [data for _, data in told]
    if "unknown" in names:
        tracing = form.record(66, form.pack("II", 24, 0)) + bytes(24)
        records[3:3] = [form.record(55, bytes(40)), form.record(99, bytes(3)), tracing]
        features |= {60: b"new", 255: b""}
    if "aux" in names:
        records[2:2] = [form.aux_trace(0, 0, b"\0trace\0\0"), form.aux_trace(0, 8, bytes(70000))]

    def packed(records: list[bytes]) -> list[bytes]:
        kind = 81 if "zstd" in names else 83 if "zstd2" in names else 0
        return list(form.compressed(records, kind, 37)) if kind else records

    if "folder" in names:
        os.mkdir(path)
        for cpu in (0, 1):
            with open(f"{path}/data.{cpu}", "wb") as out:
                out.writelines(packed([data for at, data in told if at.cpu == cpu]))
        path, records = f"{path}/data", [form.round()]
        features[24] = form.words(1)
    with open(path, "wb") as out:
        if "pipe" in names:
            listed = [form.build_id(*entry) for entry in BUILD_IDS.items()]
            form.write_pipe(out, listed + packed(records))
        else:
            form.write_file(out, packed(records), {} if "no-features" in names else features)


if __name__ == "__main__":
    main()
