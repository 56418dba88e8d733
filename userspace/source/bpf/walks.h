// SPDX-License-Identifier: GPL-2.0-or-later
// Makes traces of the BPF programs' samples.
//
// A sample has bare addresses, and says by which table each was stepped from. Names come from
// perf's records of mappings alone. A frame whose table is not its mapping's is unknown, and ends
// the stack.
#pragma once

#include "source/bpf/tables.h"
#include "source/decode/resolver.h"
#include "source/list_layouts.h"
#include "source/waits/wait_log.h"

namespace dcprof::source::bpf {

class Walks final : public perf::Resolver {
public:
    Walks(collect::Collector& collector, Tables& tables, ListLayouts::Bind bind)
        : Resolver(collector), tables_(tables), lists_(collector, std::move(bind)) {}

    void on_sample(const perf::RawSample& sample) override;
    /// Samples of waits go there from now on.
    void log_waits_in(waits::WaitLog& waits) { waits_ = &waits; }
    ListLayouts& lists() { return lists_; }
    /// Whether a walk has lacked a table since the last call, and one has been found for it.
    bool has_found_tables() { return std::exchange(has_found_tables_, false); }

private:
    void on_wait(const perf::RawSample& sample, const perf::Thread& thread, Trace& trace) override;
    void resolve_user(const perf::RawSample& sample, const process::AddressSpace& space,
                      bool in_system_call, Trace& trace) override;
    void resolve_native(const perf::RawSample& sample, const process::AddressSpace& space,
                        bool in_system_call, Trace& trace);
    /// Returns why the stack ends early, if it does.
    StackEnd place_frames(std::span<const uint64_t> words, const process::AddressSpace& space);
    void cut_at(uint64_t word, const Mapping* found, uint64_t table_word);
    bool is_stepped_rightly(const Mapping& mapping, uint64_t table_word);
    uint32_t table_for(const Mapping& mapping);
    StackEnd settle_leaf(std::span<const uint64_t> chain, const process::AddressSpace& space);
    StackEnd finish_walk(const dcprof_bpf_sample& head, const dcprof_stack& stack,
                         const process::AddressSpace& space, const Trace& trace);

    Tables& tables_;
    waits::WaitLog* waits_ = nullptr;
    ListLayouts lists_;
    std::vector<Frame> walked_;
    bool has_found_tables_ = false;
};

}  // namespace dcprof::source::bpf
