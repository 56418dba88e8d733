// SPDX-License-Identifier: GPL-2.0-or-later
// Turns kernel addresses into named locations: in the kernel, its modules and BPF programs.
#pragma once

#include <memory>
#include <span>

#include "binary/image_cache.h"
#include "model/records.h"

namespace dcprof::collect {

class KernelCode {
public:
    /// `live` says that the samples come from the running kernel, just now.
    KernelCode(Catalog& catalog, binary::ImageCache& images, const Session& session, bool live);
    ~KernelCode();

    void on_record(const KernelCodeRecord& record);

    /// The location of each frame, innermost first as in the chain. They last until the next call.
    std::span<const LocationId> locate(std::span<const uint64_t> chain, Nanoseconds time);

    /// Whether the chain shows that an interrupt or a fault led from user code into the kernel.
    bool begins_with_exception(std::span<const uint64_t> chain, Nanoseconds time);

    /// Looks for code that came or went. A live recorder calls it a few times a second.
    void refresh();

    /// The catalog was emptied, so the ids that were handed out are void.
    void forget_locations();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace dcprof::collect
