// SPDX-License-Identifier: GPL-2.0-or-later
// The line table has had three formats: see Objects/lnotab_notes.txt and locations.md in CPython.
#include "runtime/python/objects.h"

#include <cstring>

namespace dcprof::runtime::python {
namespace {

using Lines = std::vector<std::pair<uint32_t, uint32_t>>;

void add_range(Lines& lines, uint32_t end, uint32_t line) {
    if (!lines.empty() && end < lines.back().first) {
        return;
    }
    if (!lines.empty() && lines.back().second == line) {
        lines.pop_back();
    }
    lines.emplace_back(end, line);
}

/// Pairs of steps in the bytecode and in lines. In 3.9 the line changes after the range, and in
/// 3.10 before it.
Lines decode_pairs(int minor, ByteReader table, bool is_cut, uint32_t line) {
    constexpr int8_t kNoLine = -128;
    Lines lines;
    uint32_t end = 0;
    while (table.remaining() >= 2) {
        end += table.read<uint8_t>();
        const auto step = table.read<int8_t>();
        if (minor == 9) {
            add_range(lines, end, line);
            line += step;
        } else {
            line += step != kNoLine ? step : 0;
            add_range(lines, end, step != kNoLine ? line : 0);
        }
    }
    if (minor == 9 && !is_cut) {
        add_range(lines, INT32_MAX, line);
    }
    return lines;
}

/// Six bits to a byte, with the sign in the lowest of all.
uint32_t read_line_step(ByteReader& table) {
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        const auto byte = table.read<uint8_t>();
        value |= (byte & 63U) << shift;
        if ((byte & 64) == 0) {
            break;
        }
    }
    return (value & 1) != 0 ? 0 - (value >> 1) : value >> 1;
}

/// Only the first byte of an entry has its top bit set. It holds the form, and the length.
Lines decode_locations(ByteReader table, uint32_t line) {
    enum Form : uint8_t { same_line = 10, no_columns = 13, long_form = 14, no_line = 15 };
    Lines lines;
    uint32_t end = 0;
    while (table.remaining() > 0) {
        const auto first = table.read<uint8_t>();
        if (first < 0x80) {
            continue;
        }
        const unsigned form = first >> 3 & 15;
        if (form == no_columns || form == long_form) {
            line += read_line_step(table);
        } else if (form > same_line && form < no_columns) {
            line += form - same_line;
        }
        if (table.failed()) {
            break;
        }
        end += 2 * ((first & 7) + 1);
        add_range(lines, end, form != no_line ? line : 0);
    }
    return lines;
}

}  // namespace

std::string to_utf8(const Proven::Text& text) {
    std::string result;
    if (text.is_cut) {
        return result;
    }
    const size_t unit = text.unit == 2 || text.unit == 4 ? text.unit : 1;
    for (size_t at = 0; at + unit <= text.bytes.size(); at += unit) {
        uint32_t point = 0;
        std::memcpy(&point, text.bytes.data() + at, unit);
        // A byte of a file's name that is no UTF-8 is kept as one of these surrogates.
        if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
            result += static_cast<char>(point);
            continue;
        }
        const unsigned more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
        result += static_cast<char>(0xff80U >> more | point >> 6 * more);
        for (unsigned left = more; left > 0; --left) {
            result += static_cast<char>(0x80 | (point >> 6 * (left - 1) & 63));
        }
    }
    return result;
}

std::string type_name(const Offsets& at, FrozenMemory& memory, uint64_t object) {
    constexpr size_t kLongest = 32;
    const uint64_t type = memory.at(object + at.type);
    return memory.c_string(memory.at(type + at.size + sizeof(uint64_t)), kLongest);
}

Lines decode_lines(int minor, const Proven::Text& table, uint32_t first_line) {
    const ByteReader bytes(as_bytes(table.bytes));
    return minor <= 10 ? decode_pairs(minor, bytes, table.is_cut, first_line)
                       : decode_locations(bytes, first_line);
}

}  // namespace dcprof::runtime::python
