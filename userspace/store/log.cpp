// SPDX-License-Identifier: GPL-2.0-or-later
// A trace is logged as what it does not share with its CPU's last one. Servers and interpreters
// go round a limited set of stacks, so it may instead point back at a trace with the same callers.
#include "store/log.h"

#include <random>
#include <utility>

#include "base/hash.h"
#include "store/rows.h"

namespace dcprof::store {
namespace {

// What a trace, and each new caller, add to the estimate of a block's size.
constexpr size_t kTraceBytes = 8;
constexpr size_t kCallerBytes = 2;
/// Neither takes more than this in any one section.
constexpr size_t kLongestFrame = 10;

constexpr size_t kRecentCallers = 8192;
constexpr size_t kAuxPiece = 4 * kMiB;
constexpr size_t kMostNotes = 1000;

constexpr uint64_t kTraceBytesForDefinition = 8;
constexpr uint64_t kLeastChunkBytes = 256 * kKiB;

}  // namespace

Log::Log(BlockSink& sink)
    : sink_(sink),
      block_bytes_(sink.block_bytes()),
      seed_(hash_pair(std::random_device()(), monotonic_now())),
      recent_(kRecentCallers),
      heads_(block_bytes_ / kTraceBytes + 1),
      times_((block_bytes_ / kTraceBytes + 1) * kLongestVarint),
      shapes_((block_bytes_ / kTraceBytes + 1) * kLongestFrame),
      callers_((block_bytes_ / kCallerBytes + kMostLoggedFrames) * kLongestFrame / 2),
      leaves_((block_bytes_ / kTraceBytes + 1) * kLongestFrame) {
    begin_chunk();
}

uint32_t Log::begin_row(Section table) {
    uint32_t& next = rows_[static_cast<size_t>(table)];
    if (section(table).bytes().empty()) {
        section(table).varint(next);
    }
    return next++;
}

template <typename Row>
uint32_t Log::put_row(Section table, const Row& row) {
    const uint32_t number = begin_row(table);
    RowWriter{section(table)}(row);
    return number;
}

void Log::begin_chunk() {
    has_begun_ = false;
    definition_bytes_ = trace_bytes_ = 0;
    rows_ = {};
    for (const Section table :
         {Section::labels, Section::images, Section::tasks, Section::codes, Section::frames}) {
        rows_[static_cast<size_t>(table)] = 1;
    }
}

void Log::add_session(const Session& session) {
    sessions_.push_back(session);
}

void Log::add_event(const Event& event) {
    events_.push_back(event);
}

void Log::add_note(const std::string& note) {
    if (notes_.size() < kMostNotes && std::ranges::count(notes_, note) == 0) {
        notes_.push_back(note);
    }
}

LabelsId Log::define(const Labels& labels) {
    return LabelsId{put_row(Section::labels, labels)};
}

ImageId Log::define(const ImageInfo& image) {
    return ImageId{put_row(Section::images, image)};
}

TaskId Log::define(const Task& task) {
    return TaskId{put_row(Section::tasks, task)};
}

CodeId Log::define(ImageId image, const Symbol& symbol, unsigned flags) {
    const CodeId code{begin_row(Section::codes)};
    ByteWriter& row = section(Section::codes);
    ByteWriter& names = section(Section::code_names);
    flags |= symbol.file.empty() ? 0 : kHasLine;
    row.varint(flags);
    row.varint(index_of(image));
    row.varint(zigzag(symbol.start - std::exchange(last_start_, symbol.start)));
    if ((flags & kIsFunction) != 0) {
        row.varint(symbol.size);
        names.sized(as_bytes(symbol.name));
    }
    if ((flags & kHasLine) != 0) {
        row.varint(symbol.line);
        names.sized(as_bytes(symbol.file));
    }
    // Only long names count, to keep a block far below the largest that a reader takes.
    block_size_ += (symbol.name.size() + symbol.file.size()) / kKiB * kTraceBytes;
    return code;
}

CallerId Log::define(LogFrame caller) {
    const CallerId id{begin_row(Section::frames)};
    section(Section::frames).varint(index_of(caller.code));
    section(Section::frames).varint(caller.offset);
    return id;
}

void Log::rename(LogFrame frame, CodeId function) {
    for (const uint64_t number : {index_of(frame.code), size_t{frame.offset}, index_of(function)}) {
        section(Section::renames).varint(number);
    }
}

void Log::add(const Trace& trace, TaskId task, std::span<const CallerId> callers, size_t shared,
              LogFrame leaf) {
    const size_t slot = trace.cpu % kCpuSlots;
    Last& last = last_[slot];
    unsigned head = 0;
    if (trace.cpu != cpu_ || index_of(task) != last.task || trace.event != last.event ||
        trace.end != last.end || trace.period != last.period || !trace.attachments.empty()) {
        head = put_changes(trace, task, last);
    }
    if (callers.size() != last.callers || shared < callers.size()) {
        head |= put_callers(callers, shared, slot);
    }

    const Nanoseconds time = trace.time;
    const Nanoseconds interval = time - std::exchange(last.time, time);
    const uint64_t jitter = zigzag(interval - std::exchange(last.interval, interval));
    earliest_ = std::min(earliest_, time);
    latest_ = std::max(latest_, time);
    block_size_ += kTraceBytes;
    leaves_.end = put_varint(put_varint(leaves_.end, index_of(leaf.code)), leaf.offset);
    times_.end = put_varint(times_.end, jitter);
    *heads_.end++ = static_cast<std::byte>(head);
}

[[gnu::noinline]] unsigned Log::put_changes(const Trace& trace, TaskId task, Last& last) {
    ByteWriter& changes = section(Section::changes);
    unsigned head = 0;
    const auto put = [&](TraceHead flag, uint32_t& known, uint32_t value) {
        if (known != value) {
            head |= flag;
            changes.varint(known = value);
        }
    };
    put(kOtherCpu, cpu_, trace.cpu);
    put(kOtherTask, last.task, static_cast<uint32_t>(task));
    put(kOtherEvent, last.event, trace.event);
    put(kOtherEnd, last.end, trace.end);
    if (last.period != trace.period) {
        head |= kOtherPeriod;
        changes.varint(zigzag(trace.period - std::exchange(last.period, trace.period)));
    }
    if (trace.event < events_.size() && events_[trace.event].off_cpu) {
        longest_wait_ = std::max(longest_wait_, trace.period);
    }
    if (!trace.attachments.empty()) {
        head |= kHasAttachments;
        ByteWriter& out = section(Section::attachments);
        out.varint(trace.attachments.size());
        for (const Attachment& attachment : trace.attachments) {
            out.varint(static_cast<uint64_t>(attachment.type));
            out.sized(attachment.bytes);
            block_size_ += attachment.bytes.size();
        }
    }
    return head;
}

// Callers are compared by a hash of 64 bits with a random seed. It takes one set for another about
// once in 2^51 traces.
[[gnu::noinline]] unsigned Log::put_callers(std::span<const CallerId> callers, size_t shared,
                                            size_t slot) {
    const size_t before = std::exchange(last_[slot].callers, callers.size());
    shared = std::min({shared, before, callers.size()});
    if (hashes_[slot].size() < callers.size()) [[unlikely]] {
        hashes_[slot].resize(2 * callers.size());
    }
    uint64_t* hashes = hashes_[slot].data();
    uint64_t hash = shared > 0 ? hashes[shared - 1] : seed_;
    for (size_t depth = shared; depth < callers.size(); ++depth) {
        hashes[depth] = hash = hash_pair(hash, index_of(callers[depth]));
    }

    const uint64_t number = traces_ + static_cast<size_t>(heads_.end - heads_.start.get()) + 1;
    const RecentCallers recent = std::exchange(recent_[hash % kRecentCallers], {hash, number});
    if (recent.hash == hash && recent.trace > traces_ && callers.size() > shared + 1) {
        shapes_.end = put_varint(shapes_.end, number - recent.trace);
        return kEarlierCallers;
    }
    shapes_.end = put_varint(put_varint(shapes_.end, before - shared), callers.size() - shared);
    // A local, because a store of a byte may alias the member and force a reload.
    std::byte* at = callers_.end;
    for (const CallerId caller : callers.subspan(shared)) {
        at = put_varint(at, index_of(caller));
    }
    callers_.end = at;
    block_size_ += kCallerBytes * (callers.size() - shared);
    return kOtherCallers;
}

void Log::add_aux(const AuxData& data) {
    if (!has_begun_) {
        flush();
    }
    for (size_t done = 0; done < data.bytes.size(); done += kAuxPiece) {
        ByteWriter place;
        place.varint(data.stream);
        place.varint(data.offset + done);
        const Bytes piece = data.bytes.subspan(done, std::min(kAuxPiece, data.bytes.size() - done));
        sink_.on_block({block_info(BlockType::aux), {place.bytes(), piece}});
    }
}

void Log::count(Counter counter, uint64_t amount, uint32_t event) {
    totals_[static_cast<size_t>(counter)] += amount;
    lost_ += is_loss(counter) ? amount : 0;
    const auto id = static_cast<EventId>(event < events_.size() ? event : 0);
    const auto known = std::ranges::find_if(tallies_, [&](const Tally& tally) {
        return tally.counter == counter && tally.event == id;
    });
    if (known != tallies_.end()) {
        known->amount += amount;
    } else if (amount != 0) {
        tallies_.push_back({counter, id, amount});
    }
}

void Log::cover(Nanoseconds time) {
    earliest_ = std::min(earliest_, covered_until_ != 0 ? covered_until_ : time);
    latest_ = std::max(latest_, covered_until_ = time);
}

BlockInfo Log::block_info(BlockType type) const {
    BlockInfo info{.type = type, .chunk = chunk_};
    if (!sessions_.empty()) {
        info.clock_offset =
            std::ranges::min_element(sessions_, {}, &Session::wall_clock_offset)->wall_clock_offset;
    }
    if (info.clock_offset != 0) {
        const Nanoseconds first = earliest_ <= latest_ ? earliest_ : covered_until_;
        const Nanoseconds last = std::max(first, latest_) + longest_wait_;
        info.times = {first + info.clock_offset, last + info.clock_offset + 1};
    }
    return info;
}

void Log::flush() {
    const auto put_new_rows = [this](Section table, const auto& rows) {
        for (size_t row = rows_[static_cast<size_t>(table)]; row < rows.size(); ++row) {
            put_row(table, rows[row]);
        }
    };
    put_new_rows(Section::sessions, sessions_);
    put_new_rows(Section::events, events_);
    put_new_rows(Section::notes, notes_);

    Block definitions{block_info(has_begun_ ? BlockType::definitions : BlockType::begin)};
    Block traces{block_info(BlockType::traces)};
    traces.info.traces = static_cast<uint32_t>(heads_.end - heads_.start.get());
    for (const Tally& tally : tallies_) {
        RowWriter{section(Section::tallies)}(tally);
        traces.info.lost += is_loss(tally.counter) ? tally.amount : 0;
    }
    for (size_t type = 0; type < sections_.size(); ++type) {
        const bool defines = type < static_cast<size_t>(Section::tallies);
        (defines ? definitions : traces).sections[type] = sections_[type].bytes();
        sections_[type].clear();
    }
    for (const auto& [type, column] : {std::pair(Section::heads, &heads_),
                                       {Section::times, &times_},
                                       {Section::shapes, &shapes_},
                                       {Section::callers, &callers_},
                                       {Section::leaves, &leaves_}}) {
        std::byte* start = column->start.get();
        traces.sections[static_cast<size_t>(type)] = {start, std::exchange(column->end, start)};
    }

    traces_ += traces.info.traces;
    has_begun_ = true;
    tallies_.clear();
    last_ = {};
    block_size_ = last_start_ = latest_ = longest_wait_ = cpu_ = 0;
    earliest_ = UINT64_MAX;
    for (const auto& [block, bytes] :
         {std::pair(&definitions, &definition_bytes_), {&traces, &trace_bytes_}}) {
        const uint64_t before = *bytes;
        for (const Bytes section : block->sections) {
            *bytes += section.size();
        }
        if (*bytes != before) {
            sink_.on_block(*block);
        }
    }
}

size_t Log::defined() const {
    const auto rows = [this](Section table) { return size_t{rows_[static_cast<size_t>(table)]}; };
    return rows(Section::images) + rows(Section::tasks) + rows(Section::codes) +
           rows(Section::frames);
}

bool Log::has_long_chunk() const {
    return trace_bytes_ >= std::max(kLeastChunkBytes, kTraceBytesForDefinition * definition_bytes_);
}

void Log::end_chunk() {
    flush();
    ++chunk_;
    begin_chunk();
}

}  // namespace dcprof::store
