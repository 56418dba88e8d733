// SPDX-License-Identifier: GPL-2.0-or-later
// Names addresses in the kernel, its modules and BPF programs.
#pragma once

#include <tsl/robin_map.h>

#include <future>
#include <span>

#include "base/hash.h"
#include "images/image_cache.h"
#include "symbols/kernel_watch.h"
#include "symbols/recorded_kernel.h"

namespace dcprof::symbols {

class KernelNames {
public:
    struct Answer {
        const ImageInfo* image = nullptr;  ///< Null if it is no kernel address.
        Symbol symbol;                     ///< Without a name if there is none.
        /// Nothing in the kernel's own text, which never changes.
        std::optional<TimeRange> valid;
        /// An interrupt or a fault enters here, so the frame beyond made no call.
        bool is_entry_stub = false;
    };

    /// `live` says that the samples come from the running kernel, just now.
    KernelNames(images::ImageCache& images, const Session& session, bool live);

    void on_record(const KernelCodeRecord& record);
    /// Looks for code that came or went. A live recorder calls it a few times a second.
    void refresh();
    /// Whether asking for a name would have to wait.
    bool is_being_read() const;

    /// Its image lasts until the next call.
    Answer at(uint64_t address, Nanoseconds time);
    /// An answer holds for the times that it says only while this stays the same.
    uint64_t version_at(Nanoseconds time);

    // Chains have their innermost frame first.
    /// Whether an interrupt or a fault led from user code into the kernel.
    bool begins_with_exception(std::span<const uint64_t> chain);
    bool begins_with_system_call(std::span<const uint64_t> chain);
    /// Whether it is in an x86 page fault, and no interrupt has come on top of it.
    bool is_in_fault(std::span<const uint64_t> chain);
    bool is_in_exec(std::span<const uint64_t> chain);
    /// Without the frames of what the innermost interrupt has interrupted.
    std::span<const uint64_t> within_interrupt(std::span<const uint64_t> chain);

private:
    enum class Role : uint8_t { none, system_call, exception, page_fault, exec };

    /// Waits until the running kernel's symbols have been read. Call it before using the watch.
    const PlacedKernel& kernel();
    /// The place of the innermost interrupt or fault, or else the size.
    size_t last_exception(std::span<const uint64_t> chain);
    Role role_of(std::span<const uint64_t> chain, size_t index);
    Role way_in(std::span<const uint64_t> chain);

    bool is_64_bit_;
    KernelTimeline timeline_;
    std::optional<KernelWatch> watch_;
    std::optional<RecordedKernel> recorded_;
    PlacedKernel running_;
    ImageInfo unlisted_{.kind = ImageKind::kernel, .path = std::string(kKernelImage)};
    tsl::robin_map<uint64_t, Role, MixedHash> roles_;
    std::future<void> reading_;
};

}  // namespace dcprof::symbols
