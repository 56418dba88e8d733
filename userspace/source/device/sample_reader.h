// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the module's samples into the records that all sources give.
#pragma once

#include <vector>

#include "dcprof.h"
#include "model/records.h"

namespace dcprof::source {

/// The file that stands for the vDSO of 32-bit processes, which the recorder cannot read.
constexpr FileKey kVdso32{DCPROF_COOKIE_VDSO32};

class DeviceSampleReader {
public:
    explicit DeviceSampleReader(uint32_t call_graph) : call_graph_(call_graph) {}

    /// The result refers to `sample`, and lasts until the next call.
    const SampleRecord& read(const dcprof_sample& sample);

private:
    void read_stack(const dcprof_stack& stack);

    uint32_t call_graph_;
    SampleRecord record_;
    ThreadState thread_;
    UserState state_;
    std::vector<Frame> frames_;
    std::vector<Mapping> mappings_;
};

}  // namespace dcprof::source
