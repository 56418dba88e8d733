// SPDX-License-Identifier: GPL-2.0-or-later
// Turns places in files into frames of the log, and defines each function when it is first seen.
#pragma once

#include <tsl/robin_map.h>

#include <map>
#include <optional>

#include "base/hash.h"
#include "images/files.h"
#include "store/definitions.h"

namespace dcprof::collect {

/// Serves one chunk.
class FileCode {
public:
    FileCode(images::Files& files, store::Definitions& definitions)
        : files_(files), definitions_(definitions) {}

    /// For a frame that has an image. Gives no code if the file is a JIT compiler's, such as a
    /// memfd, whose code goes by address.
    [[gnu::always_inline]] store::LogFrame name(const Frame& frame) {
        if (frame.file != file_) [[unlikely]] {
            enter(frame.file);
        }
        const Offset offset = frame.offset();
        if (offset / kPageBytes < pages_.size()) [[likely]] {
            const store::CodeId code =
                slots_[pages_[offset / kPageBytes] + offset % kPageBytes / kSlotBytes];
            const Extent extent = extents_[index_of(code)];
            const uint64_t distance = offset - extent.start;
            // A return address at the edge of a function needs a closer look.
            if (distance < extent.size && distance >= 2 * frame.back_step()) [[likely]] {
                return {code, static_cast<uint32_t>(distance - frame.back_step())};
            }
        }
        return name_slowly(frame);
    }

    /// The same for a frame that has called another. `otherwise` gives the name of one that has no
    /// image, if that is the same whenever it is asked for. Without a code there is no caller.
    template <typename Otherwise>
    [[gnu::always_inline]] store::CallerId caller(const Frame& frame, Otherwise otherwise) {
        RecentCaller& recent =
            recent_callers_[(frame.place + (static_cast<uint64_t>(frame.file) << 16)) * kSpread >>
                            (64 - kRecentCallerBits)];
        if (recent.place != frame.place || recent.file != frame.file) [[unlikely]] {
            recent = {
                frame.place, frame.file,
                find_caller(frame, has_image(frame.kind()) ? store::LogFrame{} : otherwise())};
        }
        return recent.id;
    }

    /// A process's executable is defined whatever it seems to be, and is then not taken for a
    /// JIT's.
    ImageId executable(FileKey key);

    /// A measure of its memory, in entries of a table.
    size_t size() const { return by_file_.size() + others_.size() + pages_in_all_ / kSlotsInPage; }

private:
    // Each image has a table of its pages, and each page that has been sampled has a slot for each
    // few bytes. A slot holds a function that has been defined, and lies there wholly or in part.
    static constexpr uint64_t kPageBytes = 4096;
    static constexpr uint64_t kSlotBytes = 32;
    static constexpr uint32_t kSlotsInPage = kPageBytes / kSlotBytes;

    static constexpr unsigned kRecentCallerBits = 14;
    static constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;

    struct RecentCaller {
        uint64_t place = 0;
        FileKey file = kNoFile;
        store::CallerId id{};
    };

    struct Extent {
        uint32_t start = 0;
        uint32_t size = 0;
    };

    struct ImageCode {
        ImageId id = kNoImage;
        std::vector<uint32_t> pages;  ///< Where each one's slots begin; at 0, all are empty.
    };

    using Key = std::pair<ImageId, uint64_t>;
    struct KeyHash {
        size_t operator()(const Key& key) const {
            return hash_pair(index_of(key.first), key.second);
        }
    };

    void enter(FileKey key);
    store::CallerId find_caller(const Frame& frame, store::LogFrame otherwise);
    store::LogFrame name_slowly(const Frame& frame);
    store::CodeId function(images::Image& image, images::Image::Extent extent, Offset offset);
    void fill_slots(store::CodeId code, Offset offset);

    images::Files& files_;
    store::Definitions& definitions_;
    std::map<ImageId, ImageCode> images_;
    tsl::robin_map<FileKey, ImageCode*, MixedHash> by_file_;  ///< Null for a JIT's.
    std::vector<store::CodeId> slots_{kSlotsInPage};
    std::vector<Extent> extents_{1};  ///< By code. Empty for one that no slot may hold.
    size_t pages_in_all_ = 0;
    /// By the start and the size.
    tsl::robin_map<Key, store::CodeId, KeyHash> functions_;
    /// By Frame::place: the frames that no slot can answer for.
    tsl::robin_map<Key, store::LogFrame, KeyHash> others_;

    std::array<RecentCaller, 1 << kRecentCallerBits> recent_callers_;

    // The file of the last frame.
    FileKey file_{UINT64_MAX};
    ImageCode* image_ = nullptr;
    std::span<const uint32_t> pages_;
};

}  // namespace dcprof::collect
