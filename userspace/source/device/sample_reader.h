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

    /// The siblings of `sample` among the records that follow it directly, before `end`. Each of
    /// those records is as long as `sample`. The result lasts until the next call.
    std::span<const Sibling> siblings_after(const dcprof_sample& sample, const std::byte* end);

private:
    /// A CPU's last sample. Its user frames lie at the end of both tables, so that the outer frames
    /// of the next one fall on the same places.
    struct Last {
        dcprof_task task{};
        SampleRecord record;
        ThreadState thread;
        std::vector<dcprof_frame> raw;
        std::vector<Frame> frames;
    };

    static void read_frames(std::span<const dcprof_frame> raw, Last& last);
    void read_stack(const dcprof_stack& stack, SampleRecord& record);

    uint32_t call_graph_;
    uint64_t count_ = 0;
    std::array<Last, 64> last_;
    std::array<Sibling, Sibling::kMostAtOnce> siblings_;
    UserState state_;
    std::vector<Mapping> mappings_;
};

}  // namespace dcprof::source
