// SPDX-License-Identifier: GPL-2.0-or-later
// What a live stream needs beyond decoding.
#include "source/live/feed.h"

#include <sys/sysmacros.h>

#include <cstring>

namespace dcprof::source::live {
namespace {

using perf::RawRecord;
using perf::RecordType;

/// In an MMAP2 record. Once the file is caught its generation has served, and its key goes there.
constexpr size_t kGenerationOffset = 56;

uint32_t word_of(RawRecord record, size_t index) {
    return load<uint32_t>(record.body().data() + index * sizeof(uint32_t));
}

}  // namespace

void catch_file(std::span<std::byte> bytes, const perf::Layout& layout, MappedFiles& files) {
    const RawRecord record(bytes.data());
    if (record.type() != RecordType::mmap2) {
        return;
    }
    // We never ask for build ids, but the kernel leaves their flag set in our record after it has
    // written one for another profiler that does.
    const auto misc = static_cast<uint16_t>(record.misc() & ~perf::misc::kMmapBuildId);
    std::memcpy(bytes.data() + sizeof(RecordType), &misc, sizeof misc);

    const std::optional<perf::MappedFile> file = perf::parse_mapping(record);
    if (!file) {
        return;
    }
    FileKey key = kNoFile;
    if (file->is_file() || (file->path == "[vdso]" && is_vdso_of_32_bits(file->start))) {
        key = files.identify({.tid = static_cast<pid_t>(file->tid),
                              .mapped = {.mapping = {file->start, file->start + file->size},
                                         .device = makedev(file->major, file->minor),
                                         .inode = file->inode,
                                         .path = std::string(file->path),
                                         .deleted = file->deleted},
                              .inode_generation = file->inode_generation,
                              .time = layout.time_of(record)});
    }
    std::memcpy(bytes.data() + kGenerationOffset, &key, sizeof key);
}

Feed::Feed(const perf::Layout& layout, Options options, Family& family, MappedFiles& files,
           RecordSink& sink)
    : layout_(layout),
      options_(options),
      family_(family),
      files_(files),
      sink_(sink),
      order_(layout),
      decoder_(layout, {}, *this, sink) {}

FileKey Feed::file_of(const perf::MappedFile& file, RawRecord /*record*/) {
    const FileKey key{file.inode_generation};
    files_.announce(key, sink_);
    return key;
}

void Feed::add(const Batch& batch) {
    for (const Batch::Piece& piece : batch.pieces) {
        const std::byte* end = piece.records.data() + piece.records.size();
        for (RawRecord record(piece.records.data()); record.begin() != end;
             record = RawRecord(record.end())) {
            order_.add(record, piece.owner);
        }
    }
    for (const Batch::Trace& trace : batch.traces) {
        sink_.on_aux({trace.cpu, trace.offset, trace.bytes});
    }
    for (uint32_t event = 0; event < batch.dropped.size(); event++) {
        if (batch.dropped[event] != 0) {
            sink_.on_count(Counter::lost_reader_behind, batch.dropped[event], event);
        }
    }
}

void Feed::mend_gap(Nanoseconds start) {
    if (!is_in_gap_) {
        gap_start_ = std::min(start, gap_start_.value_or(start));
    }
    family_.catch_up();
    gap_end_.emplace(family_.processes(), files_);
}

void Feed::flush(Nanoseconds limit) {
    if (gap_start_ && *gap_start_ <= limit) {
        pass_until(*gap_start_);
        gap_start_.reset();
        sink_.on_mappings_lost();
        is_in_gap_ = true;
        options_.waits_for_exec = false;
    }
    if (is_in_gap_ && gap_end_ && gap_end_->time() <= limit) {
        const Census census = *std::exchange(gap_end_, std::nullopt);
        pass_until(census.time());
        census.pass_on(files_, sink_);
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
    if (options_.filters &&
        (options_.waits_for_exec || !family_.contains(layout_.identity_of(record).pid))) {
        decoder_.pass_over(record);
        return;
    }
    if ((record.misc() & perf::misc::kStackTrimmed) != 0) [[unlikely]] {
        sink_.on_count(Counter::stacks_trimmed, 1, 0);
    }
    decoder_.decode(record);
}

void Feed::pass_other(RawRecord record) {
    const auto is_ours = [&] { return !options_.filters || family_.contains(word_of(record, 0)); };
    bool wanted = true;
    switch (record.type()) {
    case RecordType::fork:
        family_.on_fork(word_of(record, 0), word_of(record, 1));
        wanted = is_ours();
        break;
    case RecordType::exit:
        wanted = is_ours();
        break;
    case RecordType::comm:
        wanted = is_ours();
        options_.waits_for_exec &= !wanted || (record.misc() & perf::misc::kCommExec) == 0;
        break;
    case RecordType::mmap2:
        wanted = is_ours() && !is_in_gap_;
        break;
    case RecordType::lost:
        saw_loss_ = true;
        wanted = !options_.leaves_losses;
        break;
    case RecordType::context_switch:
    case RecordType::context_switch_cpu_wide:
        // A thread that was preempted is not blocked: its wait ends before it has begun.
        if ((record.misc() & perf::misc::kSwitchPreempted) != 0) {
            sink_.on_switch_in(layout_.identity_of(record).tid, 0);
        }
        break;
    default:
        break;
    }
    if (wanted) {
        decoder_.decode(record);
    }
}

}  // namespace dcprof::source::live
