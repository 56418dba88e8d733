// SPDX-License-Identifier: GPL-2.0-or-later
// Turns kernel addresses into frames of the log.
#pragma once

#include "store/definitions.h"
#include "symbols/kernel_names.h"

namespace dcprof::collect {

/// Stands for the frames of a kernel that gives none.
inline constexpr uint64_t kHiddenKernelAddress = 0;

/// Serves one chunk.
class KernelCode {
public:
    KernelCode(symbols::KernelNames& names, store::Definitions& definitions)
        : names_(names), definitions_(definitions) {}

    /// Fills `frames` in the opposite order to that of `chain`, so outermost first.
    void name(std::span<const uint64_t> chain, Nanoseconds time, store::LogFrame* frames);

    size_t size() const { return lasting_.size() + passing_.size(); }

private:
    struct Known {
        store::LogFrame frame;
        bool is_entry_stub = false;
    };

    Known name_new(uint64_t address, Nanoseconds time);

    symbols::KernelNames& names_;
    store::Definitions& definitions_;
    ImageId text_ = kNoImage;
    tsl::robin_map<uint64_t, Known, MixedHash> lasting_;
    /// In modules and BPF programs, which come and go.
    tsl::robin_map<uint64_t, std::pair<store::LogFrame, TimeRange>, MixedHash> passing_;
    uint64_t passing_version_ = 0;
};

}  // namespace dcprof::collect
