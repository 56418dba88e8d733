// SPDX-License-Identifier: GPL-2.0-or-later
// Addresses in a running process, and what it takes to turn them into places in images.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "model/image.h"

namespace dcprof {

/// A source's number for one version of one file: a cookie, or its own count. Never reused.
enum class FileKey : uint64_t {};
constexpr FileKey kNoFile{0};

enum class CodeKind : uint8_t { unknown, file, vdso, anonymous };

/// An executable range of a process. The vDSO has a file only where a source knows it to differ
/// from that of this process.
struct Mapping {
    uint64_t start = 0;
    uint64_t end = 0;
    Offset offset = 0;  ///< Of `start`.
    FileKey file = kNoFile;
    CodeKind kind = CodeKind::unknown;
};

/// On a 64-bit kernel, a vDSO that starts here is a 32-bit process's, and another than ours.
constexpr bool is_vdso_of_32_bits(uint64_t start) {
    return start <= UINT32_MAX;
}

/// One frame of a user stack.
struct Frame {
    uint64_t address = 0;
    Offset offset = 0;  ///< Of `address`, in the file or the vDSO.
    FileKey file = kNoFile;
    CodeKind kind = CodeKind::unknown;
    Unnamed problem = Unnamed::no_mapping;  ///< Why the kind is unknown, if it is.
    /// Else `address` is the instruction that was about to run: that of the innermost frame, or
    /// of one that a signal interrupted.
    bool is_return_address = false;

    /// A call can be a function's last instruction, so the byte before a return address is the
    /// one that belongs to the caller.
    uint64_t back_step() const { return is_return_address ? 1 : 0; }

    /// Fills a blank frame. `mapping` is that which holds the instruction, or null.
    void set(const Mapping* mapping, uint64_t pc, bool returns_there) {
        address = pc;
        is_return_address = returns_there;
        if (mapping != nullptr) {
            offset = pc - mapping->start + mapping->offset;
            file = mapping->file;
            kind = mapping->kind;
        }
    }
};

/// The frame is filled where it lies: a copy would have to wait for each of those stores.
[[gnu::always_inline]] inline void add_frame(std::vector<Frame>& frames, const Mapping* mapping,
                                             uint64_t address, bool is_return_address) {
    static constexpr Frame kBlank;
    frames.push_back(kBlank);
    frames.back().set(mapping, address, is_return_address);
}

/// The registers and the stack of a thread in user mode, from which to unwind.
struct UserState {
    /// x0 to x30 and sp on arm64.
    static constexpr unsigned kRegisters = 32;

    Architecture architecture = Architecture::unknown;
    uint64_t pc = 0;
    bool pc_is_return_address = false;
    uint32_t known = 0;  ///< A bit for each of `registers` that has a value.
    std::array<uint64_t, kRegisters> registers;  ///< By DWARF number.
    uint64_t stack_address = 0;                  ///< Where `stack` was copied from.
    Bytes stack;
    /// Bit N: the N-th aligned 4 KiB that `stack` touches was absent, and holds zeros.
    uint64_t holes = 0;
    bool trimmed = false;  ///< `stack` was shortened to keep up.
};

}  // namespace dcprof
