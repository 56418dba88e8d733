# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes perf.data in any of its forms. It shares no code with the reader that it tests."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX,
 CGROUP) = (1 << bit for bit in range(22))

KERNEL, USER = 1, 2
KERNEL_CHAIN, USER_CHAIN, DEFERRED_CHAIN = 2**64 - 128, 2**64 - 512, 2**64 - 640


@dataclass
class Event:
    name: str
    config: int  # Of a software event.
    id: int


@dataclass
class Where:
    """Who wrote a record, and when."""
    time: int
    pid: int
    cpu: int = 0
    id: int = 1


@dataclass
class Format:
    events: Sequence[Event]
    order: str = "<"
    fields: int = IP | TID | TIME | ID | CPU | PERIOD
    attr_size: int = 128
    magic: bytes = b"PERFILE2"
    long_bits: int = 64
    alignment: int = 8  # Of the kernel's records.
    mmap2: bool = True
    sample_id_all: bool = True
    host: str = "elsewhere"

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)

    def words(self, *values: int) -> bytes:
        return self.pack(f"{len(values)}Q", *values)

    def text(self, text: str, alignment: int = 0) -> bytes:
        data = text.encode() + b"\0"
        return data + bytes(-len(data) % (alignment or self.alignment))

    def string(self, text: str) -> bytes:
        data = self.text(text, 64)
        return self.pack("I", len(data)) + data

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def chosen(self, *parts: tuple[int, bytes]) -> bytes:
        return b"".join(data for field, data in parts if self.fields & field)

    def side_record(self, kind: int, body: bytes, at: Where, misc: int = USER) -> bytes:
        identity = self.chosen(
            (TID, self.pack("II", at.pid, at.pid)), (TIME, self.words(at.time)),
            (ID, self.words(at.id)), (STREAM_ID, self.words(77)),
            (CPU, self.pack("II", at.cpu, 0)), (IDENTIFIER, self.words(at.id)))
        return self.record(kind, body + (identity if self.sample_id_all else b""), misc)

    def sample(self, at: Where, ip: int, chain: Sequence[int] = (), period: int = 1000,
               misc: int = USER, stack_room: int = 0) -> bytes:
        stack = bytes(stack_room) + self.words(0) if stack_room else b""
        return self.record(9, self.chosen(
            (IDENTIFIER, self.words(at.id)), (IP, self.words(ip)),
            (TID, self.pack("II", at.pid, at.pid)), (TIME, self.words(at.time)),
            (ADDR, self.words(5)), (ID, self.words(at.id)), (STREAM_ID, self.words(77)),
            (CPU, self.pack("II", at.cpu, 0)), (PERIOD, self.words(period)),
            (CALLCHAIN, self.words(len(chain), *chain)), (RAW, self.pack("I", 12) + bytes(12)),
            (BRANCH_STACK, self.words(1, 11, 12, 0)), (REGS_USER, self.words(0)),
            (STACK_USER, self.words(stack_room) + stack), (WEIGHT, self.words(3)),
            (DATA_SRC, self.words(4)), (TRANSACTION, self.words(6)),
            (REGS_INTR, self.words(2, 7, 8)), (PHYS_ADDR, self.words(9)),
            (CGROUP, self.words(42)), (AUX, self.words(8, 10))), misc)

    def mapping(self, at: Where, start: int, size: int, path: str, offset: int = 0) -> bytes:
        body = self.pack("IIQQQ", at.pid, at.pid, start, size, offset)
        if self.mmap2:
            body += self.pack("IIQQII", 0, 0, 0, 0, 5, 2)
        return self.side_record(10 if self.mmap2 else 1, body + self.text(path), at)

    def exec(self, at: Where, name: str) -> bytes:
        body = self.pack("II", at.pid, at.pid) + self.text(name)
        return self.side_record(3, body, at, USER | 1 << 13)

    def fork(self, at: Where, child: int) -> bytes:
        return self.side_record(7, self.pack("IIIIQ", child, at.pid, child, at.pid, at.time), at)

    def exit(self, at: Where) -> bytes:
        return self.side_record(4, self.pack("IIIIQ", at.pid, 1, at.pid, 1, at.time), at)

    def lost(self, at: Where, count: int) -> bytes:
        return self.side_record(2, self.words(at.id, count), at)

    def round(self) -> bytes:
        return self.record(68)

    def aux_trace(self, stream: int, offset: int, trace: bytes) -> bytes:
        return self.record(71, self.pack("QQQIIII", len(trace), offset, 0, stream, 0, 0, 0)) + trace

    def build_id(self, path: str, hex_digits: str) -> bytes:
        body = self.pack("i", -1) + bytes.fromhex(hex_digits).ljust(24, b"\0") + self.text(path, 4)
        return self.record(67, body, USER)

    def attr(self, event: Event) -> bytes:
        bits = [5, 6, 8, 9] + ([18] if self.sample_id_all else [])  # User mode, mmap and comm.
        flags = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in bits)
        whole = self.pack("IIQQQQQIIQQQQIIQ", 1, self.attr_size, event.config, 1000, self.fields, 0,
                          flags, 0, 0, 0, 0, 0, 0, 0, 0, 3 if self.fields & REGS_INTR else 0)
        return whole.ljust(self.attr_size, b"\0")[:self.attr_size]

    def features(self) -> dict[int, bytes]:
        names = self.pack("II", len(self.events), self.attr_size) + b"".join(
            self.attr(event) + self.pack("I", 1) + self.string(event.name) + self.words(event.id)
            for event in self.events)
        return {3: self.string(self.host), 4: self.string("5.4.3"), 5: self.string("9.9"),
                6: self.string("x86_64"), 7: self.pack("II", 2, 2), 8: self.string("Abacus"),
                11: self.pack("I", 2) + self.string("perf") + self.string("record"), 12: names}

    def preamble(self, header_size: int) -> bytes:
        backwards = self.order == ">" and self.magic == b"PERFILE2"
        return (self.magic[::-1] if backwards else self.magic) + self.words(header_size)

    def write_pipe(self, out: BinaryIO, records: Iterable[bytes]) -> None:
        out.write(self.preamble(16))
        for event in self.events:
            out.write(self.record(64, self.attr(event) + self.words(event.id)))
        for number, data in self.features().items():
            out.write(self.record(80, self.words(number) + data))
        out.writelines(records)

    def write_file(self, out: BinaryIO, records: Iterable[bytes],
                   features: dict[int, bytes]) -> None:
        header_size = 104 if features else 72
        out.write(bytes(header_size) + self.words(*(event.id for event in self.events)))
        attrs = out.tell()
        for index, event in enumerate(self.events):
            out.write(self.attr(event) + self.words(header_size + 8 * index, 8))
        start = out.tell()
        out.writelines(records)
        end = out.tell()

        offset = end + 16 * len(features)
        for number in sorted(features):
            out.write(self.words(offset, len(features[number])))
            offset += len(features[number])
        out.writelines(features[number] for number in sorted(features))

        bits = sum(1 << number for number in features)
        bitmap = b"".join(
            self.pack("Q" if self.long_bits == 64 else "I", bits >> at & 2**self.long_bits - 1)
            for at in range(0, 256, self.long_bits))
        out.seek(0)
        out.write((self.preamble(header_size) + self.words(
            self.attr_size + 16, attrs, start - attrs, start, end - start, 0, 0) + bitmap
                   )[:header_size])

    def compressed(self, records: Iterable[bytes], kind: int, piece: int) -> Iterator[bytes]:
        """One zstd frame of stored blocks that never ends, cut without regard to its records."""
        def pieces(stream: bytes) -> Iterator[bytes]:
            for at in range(0, len(stream), piece):
                part = stream[at:at + piece]
                padded = self.words(len(part)) + part + bytes(-len(part) % 8)
                yield self.record(kind, padded if kind == 83 else part)

        yield from pieces(b"\x28\xb5\x2f\xfd\x00\x58")
        for record in records:
            if struct.unpack_from(self.order + "I", record)[0] >= 64:
                yield record
            else:
                yield from pieces((len(record) << 3).to_bytes(3, "little") + record)
