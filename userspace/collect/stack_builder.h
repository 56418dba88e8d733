// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the frames of a sample into a stack of the catalog, naming each place when it is new.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <span>
#include <vector>

#include "base/hash.h"
#include "collect/files.h"
#include "collect/jit_code.h"
#include "collect/kernel_code.h"

namespace dcprof::collect {

class StackBuilder {
public:
    StackBuilder(Catalog& catalog, Files& files, KernelCode& kernel, JitCode& jit)
        : catalog_(catalog),
          files_(files),
          kernel_(kernel),
          jit_(jit),
          first_own_(static_cast<LocationId>(catalog.locations().size())) {}

    /// Both lists have their innermost frame first. `sample` gives the task, CPU and time.
    StackId build(const Sample& sample, std::span<const Frame> user,
                  std::span<const uint64_t> kernel, const Kinship& kinship);

    /// The stack of `sibling`, whose task is `task`, on top of `callers`.
    StackId build(StackId callers, const Sibling& sibling, TaskId task) {
        const StackId stack = step(callers, {sibling.file, sibling.offset});
        return stack != kEmptyStack
                   ? stack
                   : push(callers, jit_.locate(catalog_[task], sibling.address, sibling.time));
    }

    /// A file was announced for a second time, perhaps as another image.
    void forget_files();
    /// The catalog was emptied.
    void forget_ids();

private:
    /// A place in a file or the vDSO. It is two words, so that it travels in registers.
    class Place {
    public:
        Place() = default;
        Place(FileKey file, Offset offset, bool precedes_return = false)
            : file_and_flag_(static_cast<uint64_t>(file) << 1 | (precedes_return ? 1 : 0)),
              offset_(offset) {}
        explicit Place(const Frame& frame)
            : Place(frame.file, frame.offset - frame.back_step(), frame.is_return_address) {}

        FileKey file() const { return FileKey{file_and_flag_ >> 1}; }
        Offset offset() const { return offset_; }
        /// Whether it is the byte before a return address.
        bool precedes_return() const { return (file_and_flag_ & 1) != 0; }
        bool operator==(const Place&) const = default;

    private:
        uint64_t file_and_flag_ = 0;  ///< Keys are counts, and never reach the highest bit.
        Offset offset_ = 0;
    };

    struct Step {
        Place place;
        StackId stack = kEmptyStack;
    };

    /// The outer frames of a CPU's last stack, from its root, as far as they lie in files.
    struct Path {
        std::vector<Step> steps;
        size_t depth = 0;  ///< The steps beyond it are spare.
        uint64_t record = 0;
    };

    /// A step on top of `caller`. It is empty if it has no stack.
    struct RecentStep {
        Place place;
        StackId caller = kEmptyStack;
        StackId stack = kEmptyStack;
    };
    static constexpr size_t kRecentSteps = 4096;

    /// A program that runs again after a pause is a new file, but the same image.
    struct ImagePlace {
        ImageId image = kNoImage;
        uint64_t offset = 0;

        bool operator==(const ImagePlace&) const = default;
    };

    struct PlaceHash {
        size_t operator()(const ImagePlace& place) const {
            return hash_pair(index_of(place.image), place.offset);
        }
    };

    /// Most frames of a new stack are calls that other stacks have too.
    struct RecentCall {
        uint64_t offset = 0;
        ImageId image = kNoImage;
        LocationId location = kNoLocation;
    };
    static constexpr size_t kRecentCalls = 8192;

    struct RecentFile {
        FileKey key = kNoFile;
        ImageId image = kNoImage;
    };

    RecentFile& recent_file(FileKey file) {
        return recent_files_[static_cast<size_t>(file) % recent_files_.size()];
    }
    /// kNoImage if the file is a JIT compiler's, such as a memfd, whose code goes by address.
    ImageId image_of(FileKey key);
    LocationId locate(ImageId image, Place place);
    LocationId locate_call(ImageId image, Place place);
    SymbolId name(binary::Image& image, const Location& location);
    /// kEmptyStack for such a file.
    StackId step(StackId caller, Place place) {
        RecentStep& recent = recent_[hash_pair(place.offset(), index_of(caller)) % kRecentSteps];
        if (recent.place != place || recent.caller != caller || recent.stack == kEmptyStack)
            [[unlikely]] {
            recent = {place, caller, step_anew(caller, place)};
        }
        return recent.stack;
    }
    StackId step_anew(StackId caller, Place place);
    StackId push(StackId caller, LocationId location) {
        return catalog_.intern(Stack{caller, location});
    }
    /// Frames in the order of build(), from the first that lies in no file.
    StackId push_unusual(StackId stack, const Sample& sample, std::span<const Frame> user);

    Catalog& catalog_;
    Files& files_;
    KernelCode& kernel_;
    JitCode& jit_;
    LocationId first_own_;  ///< Those before it have the names that another input gave them.
    std::array<RecentFile, 256> recent_files_;
    tsl::robin_map<ImagePlace, SymbolId, PlaceHash> symbols_;  ///< By their start.

    // Short cuts round the two hash lookups that a frame takes otherwise.
    std::array<Path, 64> paths_;
    std::vector<RecentStep> recent_{kRecentSteps};
    std::vector<RecentCall> calls_{kRecentCalls};
};

}  // namespace dcprof::collect
