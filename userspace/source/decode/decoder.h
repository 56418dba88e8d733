// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the kernel's perf records, given in order of time, into calls of a Resolver.
#pragma once

#include <memory>

#include "perf_event/layout.h"
#include "perf_event/side_records.h"
#include "source/decode/resolver.h"

namespace dcprof::perf {

/// What live events and a perf.data do in different ways.
class DecoderHost {
public:
    virtual ~DecoderHost() = default;

    /// The key of an executable mapping's file, which the host has announced to the resolver by the
    /// time it returns. It is also asked for the vDSO.
    virtual FileKey file_of(const MappedFile& file, RawRecord record) = 0;
    /// In hex, for a mapping of the kernel or a module that does not carry its own.
    virtual std::string kernel_build_id(std::string_view /*name*/) { return {}; }
    /// An attr with kNoEvent has a sample after all. The host may give it an event in the layout;
    /// else the sample is dropped.
    virtual void on_unexpected_sample(const EventLayout& /*event*/) {}
};

struct DecoderOptions {
    Architecture architecture = kNativeArchitecture;
    /// The records are all there is to know. Losses and the times of multiplexing are then taken
    /// from the totals among them, and counted by finish(). Else both are left to the
    /// host, which can read the descriptors.
    bool from_file = false;
};

/// Events, files and hardware traces are left to the host.
class Decoder {
public:
    Decoder(const Layout& layout, DecoderOptions options, DecoderHost& host, Resolver& resolver);
    ~Decoder();

    /// Skips types that it does not know. Returns false for a record that is too short or of no
    /// known event, which it counts as lost. A sample stands for `weight` periods.
    bool decode(RawRecord record, double weight = 1);
    /// For a sample that is not wanted. What its group has counted goes with it, and not to the
    /// next sample.
    void pass_over(RawRecord sample);

    /// Passes on the samples that still wait for their user chains, and the last counts.
    void finish();

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace dcprof::perf
