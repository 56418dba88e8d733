// SPDX-License-Identifier: GPL-2.0-or-later
// Takes the records that have left the rings to the resolver: in order of time, only the target's,
// and with no mapping that lost records may have outdated.
#pragma once

#include <optional>

#include "perf_event/time_order.h"
#include "source/decode/decoder.h"
#include "source/perf/losses.h"
#include "source/perf/process_scan.h"
#include "source/perf/waits.h"

namespace dcprof::source::live {

class Feed final : private perf::DecoderHost {
public:
    struct Parts {
        ProcessTree& tree;
        SampleFilter& filter;
        MappedFiles& files;
        Losses& losses;
        Waits* waits;  ///< Null unless context switches are recorded.
        uint32_t event_of_anyone = perf::kNoEvent;
    };

    Feed(const perf::Layout& layout, Parts parts, perf::Resolver& resolver);

    void add(const Batch& batch);
    /// Passes on the records up to a time.
    void flush(Nanoseconds limit);
    void finish();

    /// Side-band records after this time are missing. Samples have no mappings from then until
    /// now, when /proc is read again.
    void mend_gap(Nanoseconds start);

    /// Context switches from this time until now may be missing.
    void mend_waits(Nanoseconds start);

private:
    FileKey file_of(const perf::MappedFile& file) override;
    void follow_mappings_until(Nanoseconds limit);
    void pass_until(Nanoseconds limit);
    void pass_sample(perf::RawRecord record);
    void pass_other(perf::RawRecord record);

    const perf::Layout& layout_;
    Parts parts_;
    perf::Resolver& resolver_;
    perf::TimeOrder order_;
    perf::Decoder decoder_;

    std::optional<Nanoseconds> gap_start_;
    std::optional<ProcessScan> gap_end_;
    bool is_in_gap_ = false;
    std::optional<Nanoseconds> waits_cut_at_;
    Nanoseconds waits_resume_at_ = 0;
};

}  // namespace dcprof::source::live
