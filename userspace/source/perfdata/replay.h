// SPDX-License-Identifier: GPL-2.0-or-later
// Passes the records that the scanners find to a Resolver, in order of time and in bounded memory.
//
// perf empties each CPU's ring in turn, and marks the end of each such round. What it reads in the
// round after next was written later than all of this one, which is when this one can be let go.
#pragma once

#include "base/notices.h"
#include "perf_event/time_order.h"
#include "source/decode/decoder.h"
#include "source/perfdata/binaries.h"
#include "source/perfdata/blocks.h"
#include "source/perfdata/reader.h"

namespace dcprof::source::perfdata {

class Replay final : private perf::DecoderHost {
public:
    /// `written` is the Unix time at which the recording was last written, and `total_size` that of
    /// its streams, for the progress bar. Both are 0 if not known.
    Replay(Description& description, Nanoseconds written, size_t stream_count, uint64_t total_size,
           const MakeResolver& make_resolver, Notices& notices);

    // For the scanners, which put the kernel's records straight into the time order.
    Blocks& blocks() { return blocks_; }
    const perf::Layout& layout() const { return layout_; }
    perf::TimeOrder& order() { return order_; }
    /// Returns false if the record is damaged.
    bool on_tool_record(perf::RawRecord record);
    void on_aux(const AuxData& data);
    /// After each block, with the size of the records in it that went to the time order.
    void on_scanned(uint64_t ordered_bytes);
    void count_input(uint64_t bytes) { scanned_size_ += bytes; }

    void finish();
    /// After that, if the file has an event.
    perf::Resolver& resolver() { return *resolver_; }

    /// The kernel's records that were too short for their fields, or of no known event.
    struct Undecodable {
        uint64_t count = 0;
        std::optional<uint64_t> first_offset;  ///< Empty if that record was compressed.
    };
    const Undecodable& undecodable() const { return undecodable_; }

private:
    FileKey file_of(const perf::MappedFile& file) override { return binaries_->file_of(file); }
    std::string kernel_build_id(std::string_view name) override {
        return binaries_->kernel_build_id(name);
    }
    void on_unexpected_sample(const perf::EventLayout& event) override { add_event(event.index); }

    void lay_out_new_events();
    void announce();
    void add_event(uint32_t attr);
    void flush(Nanoseconds limit);
    void take(perf::RawRecord record);
    bool holds_more_than(double share) const;
    void pause();

    Description& description_;
    const MakeResolver& make_resolver_;
    Notices& notices_;
    Nanoseconds written_;
    perf::Resolver* resolver_ = nullptr;
    std::optional<Binaries> binaries_;
    Blocks blocks_;
    perf::Layout layout_;
    perf::TimeOrder order_{layout_};
    std::optional<perf::Decoder> decoder_;

    size_t announced_attrs_ = 0;
    size_t stream_count_;
    Nanoseconds last_round_ = 0;
    bool forced_ = false;  ///< Records were let go before their round was over.
    Undecodable undecodable_;

    uint64_t total_size_;
    uint64_t scanned_size_ = 0;
    uint64_t ordered_bytes_ = 0;
    uint64_t taken_bytes_ = 0;
    uint64_t next_pause_ = 0;
    uint64_t next_shedding_ = 0;
};

}  // namespace dcprof::source::perfdata
