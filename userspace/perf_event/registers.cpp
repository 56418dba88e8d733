// SPDX-License-Identifier: GPL-2.0-or-later
// The tables follow each architecture's <asm/perf_regs.h> and the DWARF chapter of its ABI.
#include "perf_event/registers.h"

#include <array>
#include <bit>
#include <span>

namespace dcprof::perf {
namespace {

constexpr int8_t kNo = -1;  ///< Of no use in unwinding.
constexpr int8_t kPc = -2;

// clang-format off
constexpr auto kX8664 = std::to_array<int8_t>({
//  ax bx cx dx si di bp sp ip   flags cs   ss   ds   es   fs   gs   r8 to r15
    0, 3, 2, 1, 4, 5, 6, 7, kPc, kNo,  kNo, kNo, kNo, kNo, kNo, kNo, 8, 9, 10, 11, 12, 13, 14, 15});
constexpr auto kI386 = std::to_array<int8_t>({
    0, 3, 1, 2, 6, 7, 5, 4, kPc});
constexpr auto kArm64 = std::to_array<int8_t>({
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, kPc});
// A 32-bit kernel has only the first row. A 64-bit one puts the pc in both places.
constexpr auto kArm = std::to_array<int8_t>({
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, kPc,
    kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kNo, kPc});
// clang-format on

struct Numbering {
    Architecture architecture = Architecture::unknown;
    std::span<const int8_t> dwarf;  ///< By perf's number.
    unsigned stack_pointer = 0;     ///< DWARF's number.
};

Numbering numbering(Architecture machine, RegisterAbi abi) {
    using enum Architecture;
    const bool narrow = abi == RegisterAbi::bits32;
    switch (machine) {
    case x86_64:
    case i386:
        return narrow ? Numbering{i386, kI386, 4} : Numbering{x86_64, kX8664, 7};
    case arm64:
        return narrow ? Numbering{arm, kArm, 13} : Numbering{arm64, kArm64, 31};
    case arm:
        return {arm, std::span(kArm).first(16), 13};
    case unknown:
        break;
    }
    return {};
}

}  // namespace

uint64_t registers_for_unwinding(Architecture architecture) {
    const RegisterAbi abi =
        architecture == Architecture::i386 ? RegisterAbi::bits32 : RegisterAbi::bits64;
    const std::span<const int8_t> dwarf = numbering(architecture, abi).dwarf;
    uint64_t mask = 0;
    for (size_t bit = 0; bit < dwarf.size(); bit++) {
        mask |= dwarf[bit] != kNo ? 1ULL << bit : 0;
    }
    return mask;
}

bool load_registers(Architecture machine, RegisterAbi abi, uint64_t mask, Bytes values,
                    UserState& state) {
    const Numbering numbers = numbering(machine, abi);
    const uint64_t width = abi == RegisterAbi::bits32 ? 0xffffffff : ~0ULL;
    bool has_pc = false;
    state.architecture = numbers.architecture;
    state.known = 0;
    for (ByteReader in(values); mask != 0 && in.remaining() != 0; mask &= mask - 1) {
        const size_t bit = std::countr_zero(mask);
        const uint64_t value = in.read<uint64_t>() & width;
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): they are small numbers, and kNo is -1.
        const int number = bit < numbers.dwarf.size() ? numbers.dwarf[bit] : kNo;
        if (number == kPc) {
            state.pc = value;
            has_pc = true;
        } else if (number != kNo) {
            state.registers[number] = value;
            state.known |= 1U << number;
        }
    }
    if (!has_pc || (state.known & (1U << numbers.stack_pointer)) == 0) {
        return false;
    }
    state.stack_address = state.registers[numbers.stack_pointer];
    return true;
}

}  // namespace dcprof::perf
