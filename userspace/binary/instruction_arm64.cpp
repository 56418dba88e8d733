// SPDX-License-Identifier: GPL-2.0-or-later
// From the encodings of the Arm manual to an Instruction. Capstone is of no use here: it is
// optional, and Debian's knows neither pointer authentication nor SVE.
#include "binary/instruction.h"

namespace dcprof::binary {
namespace {

/// As an operand, number 31 is sp in some instructions and a zero in the others.
constexpr uint8_t kSpOrZero = 31;

struct Encoding {
    uint32_t word;

    bool is(uint32_t mask, uint32_t value) const { return (word & mask) == value; }
    uint32_t bits(unsigned low, unsigned count) const { return word >> low & ((1U << count) - 1); }
    int32_t signed_bits(unsigned low, unsigned count) const {
        return static_cast<int32_t>(word << (32 - low - count)) >> (32 - count);
    }
    uint8_t reg(unsigned low) const { return static_cast<uint8_t>(bits(low, 5)); }
    /// A bit for that register, unless it is the zero.
    uint32_t result(unsigned low) const { return reg(low) == kSpOrZero ? 0 : 1U << reg(low); }
};

void note_branch(Encoding code, Instruction& result) {
    using enum Instruction::Flow;
    const auto direct = [&](Instruction::Flow flow, int32_t distance) {
        result.flow = flow;
        result.is_direct = true;
        result.target = 4 * distance;
    };
    if (code.is(0x7c000000, 0x14000000)) {  // b, bl
        direct(code.bits(31, 1) != 0 ? call : jump, code.signed_bits(0, 26));
    } else if (code.is(0xff000000, 0x54000000) || code.is(0x7e000000, 0x34000000)) {  // b.cond, cbz
        direct(branch, code.signed_bits(5, 19));
    } else if (code.is(0x7e000000, 0x36000000)) {  // tbz
        direct(branch, code.signed_bits(5, 14));
    } else if (code.is(0xfe000000, 0xd6000000)) {  // br, blr, ret
        const uint32_t kind = code.bits(21, 3);
        result.flow = kind == 0 ? jump : kind == 1 ? call : kind == 2 ? ret : stop;
    } else if (code.is(0xff000000, 0xd4000000)) {  // svc, brk
        result.flow = code.is(0xffe0001f, 0xd4000001) ? system_call : stop;
    } else if (code.word == 0xd503201f) {
        result.flow = padding;
    } else if (code.is(0xffe00000, 0xd5200000)) {  // mrs
        result.written = code.result(0);
    }
}

void note_access(Encoding code, Instruction& result) {
    const bool is_general = code.bits(26, 1) == 0;
    const uint8_t base = code.reg(5);
    const auto note = [&](size_t index, unsigned low, bool is_load, bool is_whole, int32_t offset) {
        result.written |= is_general && is_load ? code.result(low) : 0;
        if (is_general && is_whole && code.reg(low) != kSpOrZero) {
            (is_load ? result.loads : result.stores).at(index) = {code.reg(low), base, offset};
        }
    };
    // An index of 1 moves the base afterwards, and one of 3 before.
    const auto indexed = [&](uint32_t index, int32_t offset) {
        if (index % 2 == 1) {
            result.written |= 1U << base;
            result.sum = {base, base, offset};
        }
        return index == 1 ? 0 : offset;
    };
    const bool is_64_bit = code.is(0xc0800000, 0xc0000000);
    const bool is_load = code.bits(22, 2) != 0;
    if (code.is(0x3a000000, 0x28000000)) {  // ldp, stp
        const int32_t scale = 4 << (is_general ? code.bits(31, 1) : code.bits(30, 2));
        const int32_t offset = indexed(code.bits(23, 2), code.signed_bits(15, 7) * scale);
        note(0, 0, code.bits(22, 1) != 0, scale == 8, offset);
        note(1, 10, code.bits(22, 1) != 0, scale == 8, offset + 8);
    } else if (code.is(0xffc00000, 0xf9800000) || code.is(0xffc00000, 0xf8800000)) {  // prfm
        return;
    } else if (code.is(0x3b000000, 0x39000000)) {  // With a scaled offset.
        note(0, 0, is_load, is_64_bit, static_cast<int32_t>(8 * code.bits(10, 12)));
    } else if (code.is(0x3b200000, 0x38000000)) {  // With an offset of 9 bits.
        note(0, 0, is_load, is_64_bit, indexed(code.bits(10, 2), code.signed_bits(12, 9)));
    } else if (code.is(0xbe800000, 0x0c800000)) {  // ld1 and its kin, which move the base.
        result.written = 1U << base;
        if (code.is(0x011f2000, 0x001f2000)) {  // One to four whole vectors, by their size.
            constexpr std::array<int32_t, 16> kVectors = {0, 0, 4, 0, 0, 0, 3, 1, 0, 0, 2};
            result.sum = {base, base, kVectors.at(code.bits(12, 4)) * (8 << code.bits(30, 1))};
        }
    } else if (code.is(0x3b200c00, 0x38200800)) {  // With a register for its offset.
        note(0, 0, is_load, false, 0);
    } else if (code.is(0x3f000000, 0x08000000)) {  // Exclusive and ordered ones, and cas.
        result.written = code.result(16) | (code.bits(22, 1) != 0 ? code.result(0) : 0) |
                         (code.bits(22, 1) != 0 ? code.result(10) : 0);
    } else {
        note(0, 0, true, false, 0);
    }
}

/// Whether an instruction on vectors or floating-point numbers has a general register as result.
bool gives_integer(Encoding code) {
    const uint32_t kind = code.bits(16, 3);
    const bool converts = code.is(0x5f20fc00, 0x1e200000) || code.is(0x5f200000, 0x1e000000);
    return (converts && kind != 2 && kind != 3 && kind != 7) || code.is(0xbfe0ec00, 0x0e002c00);
}

/// The constant that one of the few instructions before `at` has put in a register. That is how
/// compilers make frames that are too large for an immediate. 0 if there is none.
int32_t constant_in(Bytes code, size_t at, uint8_t reg) {
    constexpr size_t kMostLookedBack = 16;
    for (size_t back = 4; back <= std::min(at, 4 * kMostLookedBack); back += 4) {
        const Encoding earlier{load<uint32_t>(code.data() + at - back)};
        if (earlier.is(0x1c000000, 0x14000000) && !earlier.is(0xffc00000, 0xd5000000)) {
            break;  // A branch.
        }
        if (earlier.reg(0) == reg) {
            return earlier.is(0x7fe00000, 0x52800000) ? static_cast<int32_t>(earlier.bits(5, 16))
                                                      : 0;
        }
    }
    return 0;
}

}  // namespace

Instruction decode_arm64(Bytes code, size_t at) {
    if (code.size() - at < 4) {
        return {};
    }
    const Encoding encoding{load<uint32_t>(code.data() + at)};
    const uint8_t to = encoding.reg(0);
    const int32_t sign = encoding.bits(30, 1) != 0 ? -1 : 1;
    Instruction result{.size = 4, .flow = Instruction::Flow::next};
    if (encoding.is(0x1e000000, 0)) {
        result.flow = Instruction::Flow::invalid;
    } else if (encoding.is(0x1c000000, 0x14000000)) {
        note_branch(encoding, result);
    } else if (encoding.is(0x0a000000, 0x08000000)) {
        note_access(encoding, result);
    } else if (encoding.is(0xbf800000, 0x91000000)) {  // add, sub and mov, with sp
        const auto amount =
            static_cast<int32_t>(encoding.bits(10, 12) << 12 * encoding.bits(22, 1));
        result.written = 1U << to;
        result.sum = {to, encoding.reg(5), sign * amount};
    } else if (encoding.is(0x3fe00000, 0x0b200000)) {  // The same with a register.
        const bool is_plain = encoding.is(0x8000fc00, 0x80006000);
        const int32_t amount = is_plain ? constant_in(code, at, encoding.reg(16)) : 0;
        result.written = 1U << to;
        result.sum = {amount != 0 ? to : Instruction::kNone, encoding.reg(5), sign * amount};
    } else if (encoding.is(0xffe0ffe0, 0xaa0003e0)) {  // mov, without sp
        result.written = encoding.result(0);
        result.clears_fp = encoding.word == 0xaa1f03fd;
        if (to != kSpOrZero && encoding.reg(16) != kSpOrZero) {
            result.sum = {to, encoding.reg(16), 0};
        }
    } else if ((encoding.is(0x1f800000, 0x12000000) && encoding.bits(29, 2) != 3) ||
               encoding.is(0xffa0f800, 0x04205000)) {  // and, orr, eor and addvl, with sp
        result.written = 1U << to;
    } else if (encoding.is(0x1c000000, 0x10000000) || encoding.is(0x0e000000, 0x0a000000) ||
               gives_integer(encoding)) {
        result.written = encoding.result(0);
        result.clears_fp = encoding.word == 0xd280001d;
    }
    return result;
}

}  // namespace dcprof::binary
