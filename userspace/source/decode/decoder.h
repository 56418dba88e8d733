// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the kernel's perf records, given in order of time, into calls of a Resolver.
#pragma once

#include "perf_event/side_records.h"
#include "source/decode/samples.h"

namespace dcprof::perf {

/// What live events and a perf.data do in different ways.
class DecoderHost {
public:
    virtual ~DecoderHost() = default;

    /// The key of an executable mapping's file, which the host has announced to the resolver by the
    /// time it returns. It is also asked for the vDSO.
    virtual FileKey file_of(const MappedFile& file) = 0;
    /// In hex, for a mapping of the kernel or a module that does not carry its own.
    virtual std::string kernel_build_id(std::string_view /*name*/) { return {}; }
    /// An attr with kNoEvent has a sample after all. The host may give it an event in the layout;
    /// else the sample is dropped.
    virtual void on_unexpected_sample(const EventLayout& /*event*/) {}
};

/// Events, files and hardware traces are left to the host.
class Decoder {
public:
    /// `file_machine` says that the records are those of a file from such a machine, and all there
    /// is to know. Losses and the times of multiplexing are then taken from the totals among them,
    /// and counted by finish(). Else both are left to the host, which can read the descriptors.
    Decoder(const Layout& layout, DecoderHost& host, Resolver& resolver,
            std::optional<Architecture> file_machine = std::nullopt)
        : layout_(layout),
          from_file_(file_machine.has_value()),
          host_(host),
          resolver_(resolver),
          samples_(layout, file_machine.value_or(kNativeArchitecture), from_file_, resolver) {}

    /// Skips types that it does not know. Returns false for a record that is too short or of no
    /// known event, which it counts as lost. A sample stands for `weight` periods.
    bool decode(RawRecord record, double weight = 1);
    /// For a sample that is not wanted. What its group has counted goes with it, and not to the
    /// next sample.
    void pass_over(RawRecord sample) { samples_.pass_over(sample); }

    /// Passes on the samples that still wait for their user chains, and the last counts.
    void finish();

private:
    bool dispatch(RawRecord record);
    bool mapping(RawRecord record);
    void kernel_mapping(RawRecord record, const MappedFile& file);
    bool kernel_symbol(RawRecord record);
    bool name(RawRecord record);
    bool task(RawRecord record);
    bool cgroup(RawRecord record);
    bool lost(RawRecord record);
    bool lost_samples(RawRecord record);
    bool aux(RawRecord record);

    const Layout& layout_;
    bool from_file_;
    DecoderHost& host_;
    Resolver& resolver_;
    SampleDecoder samples_;

    // A full ring is told of twice: by a LOST record once it has room again, under the id of
    // whichever event writes next, and since perf 6.1 by each event's own total at the file's end.
    std::map<uint32_t, uint64_t> lost_on_the_way_;
    std::map<uint32_t, uint64_t> lost_totals_;
    bool told_of_incomplete_maps_ = false;
};

}  // namespace dcprof::perf
