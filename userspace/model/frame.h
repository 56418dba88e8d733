// SPDX-License-Identifier: GPL-2.0-or-later
// Addresses in a running process, and what it takes to turn them into places in images.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "model/image.h"

namespace dcprof {

/// A source's number for one version of one file: a cookie, or its own count. Never reused.
enum class FileKey : uint64_t {};
constexpr FileKey kNoFile{0};
constexpr FileKey kOwnVdso{DCPROF_COOKIE_VDSO};  ///< The one that this process has too.
constexpr uint64_t kFirstFileKey = DCPROF_COOKIE_FIRST;

/// What kind of memory an address lies in.
enum class CodeKind : uint8_t {
    file = DCPROF_FRAME_FILE,
    vdso = DCPROF_FRAME_VDSO,
    vdso32 = DCPROF_FRAME_VDSO32,
    anonymous = DCPROF_FRAME_ANON,
    unknown = DCPROF_FRAME_UNRESOLVED,
};

constexpr bool has_image(CodeKind kind) {
    return kind == CodeKind::file || kind == CodeKind::vdso || kind == CodeKind::vdso32;
}

/// An executable range of a process.
struct Mapping {
    uint64_t start = 0;
    uint64_t end = 0;
    Offset offset = 0;  ///< Of `start`.
    FileKey file = kNoFile;
    CodeKind kind = CodeKind::unknown;

    bool operator==(const Mapping&) const = default;
};

/// On a 64-bit kernel, a vDSO that starts here is a 32-bit process's, and another than ours.
constexpr bool is_vdso_of_32_bits(uint64_t start) {
    return start <= UINT32_MAX;
}

/// One frame of a user stack. It has the layout of dcprof_frame, so that the module's samples need
/// no conversion.
struct Frame {
    uint64_t address = 0;
    FileKey file = kNoFile;
    uint64_t place = DCPROF_PLACE(DCPROF_FRAME_UNRESOLVED, 0, DCPROF_UNRESOLVED_NO_MAPPING);

    /// `mapping` is that which holds the instruction, or null.
    static Frame in(const Mapping* mapping, uint64_t pc, bool is_return_address) {
        const uint64_t flags = is_return_address ? DCPROF_FRAME_RETURN : 0;
        if (mapping == nullptr) {
            return {pc, kNoFile, Frame().place | DCPROF_PLACE(0, flags, 0)};
        }
        const Offset offset = DCPROF_PLACE_OFFSET(pc - mapping->start + mapping->offset);
        return {pc, mapping->file, DCPROF_PLACE(mapping->kind, flags, offset)};
    }

    static Frame unknown(uint64_t address, Unnamed why) {
        const uint64_t reason = kOwnReasons + static_cast<uint64_t>(why);
        return {address, kNoFile, DCPROF_PLACE(DCPROF_FRAME_UNRESOLVED, 0, reason)};
    }

    CodeKind kind() const { return CodeKind{DCPROF_PLACE_KIND(place)}; }
    /// Of `address`, in the file or the vDSO.
    Offset offset() const { return DCPROF_PLACE_OFFSET(place); }
    /// Else `address` is the instruction that was about to run: that of the innermost frame, or
    /// of one that a signal interrupted.
    bool is_return_address() const { return back_step() != 0; }
    /// A call can be a function's last instruction, so the byte before a return address is the
    /// one that belongs to the caller.
    uint64_t back_step() const { return DCPROF_PLACE_FLAGS(place) & DCPROF_FRAME_RETURN; }

    /// For a frame that has no image and is not anonymous.
    Unnamed why_unknown() const {
        const uint64_t reason =
            kind() == CodeKind::unknown ? offset() : uint64_t{DCPROF_NR_UNRESOLVED};
        return reason == DCPROF_UNRESOLVED_NO_MAPPING   ? Unnamed::no_mapping
               : reason == DCPROF_UNRESOLVED_TABLE_FULL ? Unnamed::cookie_table_full
               : reason < DCPROF_NR_UNRESOLVED          ? Unnamed::mapping_busy
               : reason < kOwnReasons                   ? Unnamed::other
                                      : static_cast<Unnamed>(reason - kOwnReasons);
    }

    /// The tool's reasons are numbered from here, above the module's.
    static constexpr uint64_t kOwnReasons = 1 << 16;
};

static_assert(sizeof(Frame) == sizeof(dcprof_frame) &&
              offsetof(Frame, file) == offsetof(dcprof_frame, cookie) &&
              offsetof(Frame, place) == offsetof(dcprof_frame, place));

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
    StackEnd beyond = DCPROF_END_COPY;  ///< Why a walk ends that needs more than `stack`.
    /// The pc, and the return addresses that the kernel found by following the frame pointer.
    std::span<const uint64_t> chain;
};

}  // namespace dcprof
