// SPDX-License-Identifier: GPL-2.0-or-later
// Passes the records that the scanners find to a Resolver, in order of time and in bounded memory.
#include "source/perfdata/replay.h"

namespace dcprof::source::perfdata {
namespace {

// What may wait for its turn. Windows cost no memory, since their pages can be shed.
constexpr size_t kMostBuffers = 128 * kMiB / Blocks::kBufferSize;
constexpr size_t kMostWindows = 16384;
constexpr size_t kMostRuns = 500'000;

}  // namespace

Replay::Replay(Description& description, Nanoseconds written, size_t stream_count,
               uint64_t total_size, const MakeResolver& make_resolver, Notices& notices)
    : description_(description),
      make_resolver_(make_resolver),
      notices_(notices),
      written_(written),
      stream_count_(stream_count),
      total_size_(total_size) {
    lay_out_new_events();
}

void Replay::lay_out_new_events() {
    while (layout_.events().size() < description_.events().size()) {
        const DescribedEvent& event = description_.events()[layout_.events().size()];
        if (!layout_.accepts(event.attr)) {
            refuse("event {} has its id at another place in its records than the first event",
                   layout_.events().size() + 1);
        }
        const uint32_t index = layout_.add(event.attr, perf::kNoEvent);
        for (const uint64_t id : event.ids) {
            layout_.add_id(id, index);
        }
    }
}

/// As late as can be: a pipe names its events after the first of the kernel's records.
void Replay::announce() {
    if (announced_attrs_ == layout_.events().size()) {
        return;
    }
    if (resolver_ == nullptr) {
        const Session session = description_.session();
        resolver_ = &make_resolver_(session);
        if (session.start_time != 0) {
            resolver_->log().cover(session.start_time);
        }
        binaries_.emplace(description_, written_, session, resolver_->collector());
        decoder_.emplace(layout_, static_cast<DecoderHost&>(*this), *resolver_,
                         session.architecture);
    }
    const size_t count = layout_.events().size();
    for (; announced_attrs_ < count; announced_attrs_++) {
        const bool is_last_chance =
            resolver_->log().events().empty() && announced_attrs_ + 1 == count;
        if (!layout_.events()[announced_attrs_].attr.is_software(event_type::kDummy) ||
            is_last_chance) {
            add_event(announced_attrs_);
        }
    }
}

void Replay::add_event(uint32_t attr) {
    layout_.set_event(attr, resolver_->log().events().size());
    resolver_->log().add_event(description_.event(attr));
}

bool Replay::on_tool_record(perf::RawRecord record) {
    if (record.type() == perf::RecordType::finished_round) {
        // Among several streams, a round of one says nothing of the others.
        if (stream_count_ == 1 && order_.run_count() != 0) {
            flush(std::exchange(last_round_, order_.newest()));
        }
        return true;
    }
    if (record.type() == perf::RecordType::attr && order_.run_count() != 0) {
        flush(perf::TimeOrder::kEverything);
    }
    const bool is_whole = description_.add_record(record);
    lay_out_new_events();
    if (decoder_) {
        binaries_->learn_build_ids();
    }
    return is_whole;
}

void Replay::on_aux(const AuxData& data) {
    announce();
    if (decoder_) {
        resolver_->log().add_aux(data);
    }
}

void Replay::on_scanned(uint64_t ordered_bytes) {
    ordered_bytes_ += ordered_bytes;
    if (holds_more_than(1)) {
        announce();
        forced_ = true;
        order_.flush_while(perf::TimeOrder::kEverything, [&](perf::RawRecord record) {
            take(record);
            return holds_more_than(0.75);
        });
    }
    pause();
}

bool Replay::holds_more_than(double share) const {
    // Each stream has a block or two in hand, whatever is flushed.
    const auto exceeds = [&](size_t count, size_t most) {
        return static_cast<double>(count) >
               static_cast<double>(most) * share + 2.0 * static_cast<double>(stream_count_);
    };
    return exceeds(blocks_.buffer_count(), kMostBuffers) ||
           exceeds(blocks_.window_count(), kMostWindows) || exceeds(order_.run_count(), kMostRuns);
}

void Replay::flush(Nanoseconds limit) {
    announce();
    order_.flush(limit, [&](perf::RawRecord record) { take(record); });
}

inline void Replay::take(perf::RawRecord record) {
    if (!decoder_->decode(record) && undecodable_.count++ == 0) [[unlikely]] {
        undecodable_.first_offset = blocks_.offset_of(record.begin());
    }
    taken_bytes_ += record.size();
    if (taken_bytes_ >= next_pause_) [[unlikely]] {
        pause();
    }
}

/// Every so often: shows the progress, and bounds the resident set.
void Replay::pause() {
    next_pause_ = taken_bytes_ + kMiB;
    if (ordered_bytes_ + taken_bytes_ >= next_shedding_) {
        next_shedding_ = ordered_bytes_ + taken_bytes_ + 32 * kMiB;
        blocks_.shed_pages();
    }
    // Finding a record is the lesser part of the work. A file without rounds is all found first.
    constexpr double kFinding = 0.2;
    const double taken = static_cast<double>(std::min(taken_bytes_, ordered_bytes_) + 1) /
                         static_cast<double>(ordered_bytes_ + 1);
    const double share = total_size_ != 0 ? kFinding + (1 - kFinding) * taken : 1;
    notices_.progress(static_cast<uint64_t>(static_cast<double>(scanned_size_) * share),
                      total_size_);
}

void Replay::finish() {
    flush(perf::TimeOrder::kEverything);
    notices_.progress(1, 1);
    if (blocks_.has_faulted() || order_.has_lost_records()) {
        refuse("it changed while it was read, or its disk failed; try again");
    }
    if (!decoder_) {
        return;
    }
    decoder_->finish();
    resolver_->pass_open_waits(0);
    if (order_.newest() > order_.oldest()) {
        resolver_->log().count(Counter::elapsed_ns, order_.newest() - order_.oldest());
    }
    if (forced_ && order_.late() != 0) {
        resolver_->log().add_note(fmt::format(
            "{} records were too far out of order to be sorted, so some samples may be put down to "
            "an earlier or later mapping; record to a file, without -z",
            order_.late()));
    }
    if (binaries_->none_was_identified()) {
        resolver_->log().add_note(
            "perf recorded no build ids, so the names are those of the files that are now at the "
            "recorded paths");
    }
}

}  // namespace dcprof::source::perfdata
