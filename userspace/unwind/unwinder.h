// SPDX-License-Identifier: GPL-2.0-or-later
// Walks user stacks from registers and a stack copy, or a live process. It does no I/O.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "model/frame.h"
#include "unwind/image_cfi.h"

namespace dcprof::runtime {
struct Cursor;
}

namespace dcprof::unwind {

/// Gives the image of a mapping of a file or the vDSO, or null if it cannot be had. An unwinder
/// asks once for each file, when a walk first needs it.
using ImageFinder = std::function<std::shared_ptr<images::Image>(const Mapping&)>;

/// Knows the code of the walked process that is not simply a mapped ELF file.
class OtherCode {
public:
    virtual ~OtherCode() = default;

    /// What runs at an address whose mapping has no image: a part of another image, generated
    /// code, which is anonymous, or else the same. The result covers the address.
    virtual Mapping identify(const Mapping& mapping, uint64_t address) = 0;
    /// For generated code, if its compiler has described it.
    virtual std::optional<Row> row_at(uint64_t address) = 0;
    /// For generated code, as Runtime::step(). It sets the cursor's time and thread.
    virtual std::optional<StackEnd> step(runtime::Cursor& /*cursor*/,
                                         std::vector<Frame>& /*frames*/) {
        return std::nullopt;
    }
};

/// Remembers the row of each place that it has met, in whatever process.
class Unwinder {
public:
    /// The most frames that the largest stack copy can hold.
    static constexpr size_t kMaxFrames = 8192;

    Unwinder(CfiCache& cache, ImageFinder find_image, size_t max_frames = kMaxFrames)
        : cache_(cache), find_image_(std::move(find_image)), max_frames_(max_frames) {}

    /// Appends the frames from `state.pc` outwards, and says why there are no more. `mappings` are
    /// sorted and do not overlap. `live` serves what lies outside the stack copy.
    /// `stack_pointers` gets that of each frame, at the same index.
    StackEnd unwind(const UserState& state, std::span<const Mapping> mappings,
                    std::vector<Frame>& frames, process::MemoryReader* live = nullptr,
                    OtherCode* other = nullptr, std::vector<uint64_t>* stack_pointers = nullptr);

    /// Lets go of a file's image. It is asked for again if a walk needs it.
    void forget(FileKey file) { files_.erase(file); }

    /// Null for anonymous code, and for a file that cannot be had.
    ImageCfi* cfi_of(const Mapping& mapping) {
        if (mapping.kind != CodeKind::vdso &&
            (mapping.kind != CodeKind::file || mapping.file == kNoFile)) {
            return nullptr;
        }
        const auto found = files_.find(mapping.file);
        return found != files_.end() ? found->second.get() : load_cfi(mapping);
    }

private:
    ImageCfi* load_cfi(const Mapping& mapping);

    CfiCache& cache_;
    ImageFinder find_image_;
    size_t max_frames_;
    tsl::robin_map<FileKey, std::shared_ptr<ImageCfi>, MixedHash> files_;
};

/// Whether a return address at this offset was planted, as that of a signal handler or a coroutine
/// is. Then the byte before it, by which callers are named, may be another function's.
bool follows_no_call(const images::Image& image, Offset offset);

/// A thread in a system call has a pc past the instruction, and so perhaps in the next function.
/// Gives the distance back to that instruction from a pc at `offset`, or 0 if there is none.
unsigned back_to_system_call(const images::Image& image, Offset offset);

/// x86-64's `syscall` instruction leaves the address of the next one in rcx.
constexpr unsigned kSyscallSize = 2;
inline bool was_left_by_syscall(const UserState& state) {
    constexpr unsigned kRcx = 2;
    return state.architecture == Architecture::x86_64 && (state.known >> kRcx & 1) != 0 &&
           state.registers[kRcx] == state.pc;
}

}  // namespace dcprof::unwind
