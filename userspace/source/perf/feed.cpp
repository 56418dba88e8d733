// SPDX-License-Identifier: GPL-2.0-or-later
// What a live stream needs beyond decoding.
#include "source/perf/feed.h"

#include "perf_event/clocks.h"

namespace dcprof::source::live {
namespace {

using perf::RawRecord;
using perf::RecordType;

uint32_t word_of(RawRecord record, size_t index) {
    return load<uint32_t>(record.body().data() + index * sizeof(uint32_t));
}

}  // namespace

Feed::Feed(const perf::Layout& layout, Parts parts, perf::Resolver& resolver)
    : layout_(layout),
      parts_(parts),
      resolver_(resolver),
      order_(layout),
      decoder_(layout, *this, resolver) {}

FileKey Feed::file_of(const perf::MappedFile& file) {
    const FileKey key{file.inode_generation};
    parts_.files.announce(key, resolver_.collector());
    return key;
}

void Feed::add(const Batch& batch) {
    for (const DrainQueue::Piece& piece : batch.pieces) {
        const std::byte* end = piece.records.data() + piece.records.size();
        for (RawRecord record(piece.records.data()); record.begin() != end;
             record = RawRecord(record.end())) {
            order_.add(record, piece.owner);
        }
    }
    for (const Batch::Aux& trace : batch.aux) {
        resolver_.log().add_aux({trace.cpu, trace.offset, trace.bytes});
    }
}

void Feed::mend_gap(Nanoseconds start) {
    if (!is_in_gap_) {
        gap_start_ = std::min(start, gap_start_.value_or(start));
    }
    parts_.tree.catch_up();
    gap_end_.emplace(parts_.tree.processes(), parts_.files);
}

void Feed::mend_waits(Nanoseconds start) {
    waits_cut_at_ = std::min(start, waits_cut_at_.value_or(start));
    waits_resume_at_ = perf::record_clock_now();
}

void Feed::flush(Nanoseconds limit) {
    if (waits_cut_at_ && *waits_cut_at_ <= limit) {
        follow_mappings_until(*waits_cut_at_);
        parts_.waits->cut_all(*std::exchange(waits_cut_at_, std::nullopt));
    }
    follow_mappings_until(limit);
    if (parts_.waits != nullptr && parts_.waits->is_cut() && waits_resume_at_ <= limit &&
        limit != perf::TimeOrder::kEverything) {
        parts_.waits->add_blocked(limit);
    }
    parts_.losses.forget_until(limit);
}

void Feed::follow_mappings_until(Nanoseconds limit) {
    if (gap_start_ && *gap_start_ <= limit) {
        pass_until(*gap_start_);
        gap_start_.reset();
        resolver_.processes().drop_mappings();
        is_in_gap_ = true;
        parts_.filter.on_gap();
    }
    if (is_in_gap_ && gap_end_ && gap_end_->time() <= limit) {
        pass_until(gap_end_->time());
        gap_end_->pass_on(resolver_);
        gap_end_.reset();
        is_in_gap_ = false;
    }
    pass_until(limit);
}

void Feed::finish() {
    flush(perf::TimeOrder::kEverything);
    decoder_.finish();
}

void Feed::pass_until(Nanoseconds limit) {
    order_.flush(limit, [&](RawRecord record) {
        if (record.type() == RecordType::sample) [[likely]] {
            pass_sample(record);
        } else {
            pass_other(record);
        }
    });
}

void Feed::pass_sample(RawRecord record) {
    const perf::EventLayout* event = layout_.event_of(record);
    if (event != nullptr && (!parts_.filter.wants_all() || parts_.waits != nullptr)) {
        const perf::Identity who = layout_.identity_of(record);
        const bool is_wait = parts_.waits != nullptr && event->event == parts_.waits->event();
        if ((event->event != parts_.event_of_anyone && !parts_.filter.wants(who, event->index)) ||
            (is_wait && !parts_.waits->on_sample(who.tid))) {
            decoder_.pass_over(record);
            return;
        }
    }
    if ((record.misc() & perf::misc::kStackTrimmed) != 0) [[unlikely]] {
        resolver_.log().count(Counter::stacks_trimmed, 1);
    }
    decoder_.decode(record, event != nullptr ? parts_.losses.weight_of(record, *event) : 1);
}

void Feed::pass_other(RawRecord record) {
    const auto is_ours = [&] {
        return !parts_.filter.sees_strangers() || parts_.tree.contains(word_of(record, 0));
    };
    bool wanted = true;
    switch (record.type()) {
    case RecordType::fork:
        parts_.tree.on_fork(word_of(record, 0), word_of(record, 1));
        parts_.filter.on_fork(word_of(record, 0), word_of(record, 1), layout_.time_of(record));
        wanted = is_ours();
        break;
    case RecordType::exit:
        // A stranger's too, which is known if it has woken the target.
        parts_.filter.on_exit(word_of(record, 2));
        if (parts_.waits != nullptr) {
            parts_.waits->on_exit(word_of(record, 2), layout_.time_of(record));
        }
        break;
    case RecordType::comm:
        wanted = is_ours();
        if ((record.misc() & perf::misc::kCommExec) != 0) {
            parts_.filter.on_exec(word_of(record, 0), record, layout_.time_of(record));
        }
        break;
    case RecordType::mmap2:
        wanted = is_ours() && !is_in_gap_;
        break;
    case RecordType::context_switch:
    case RecordType::context_switch_cpu_wide:
        if (const perf::Identity who = layout_.identity_of(record);
            who.tid != 0 && who.tid != perf::kNoPid &&
            parts_.filter.wants(who, layout_.event_of(record)->index)) {
            parts_.waits->on_switch(who, record.misc());
        }
        return;
    default:
        break;
    }
    if (wanted) {
        decoder_.decode(record);
    }
}

}  // namespace dcprof::source::live
