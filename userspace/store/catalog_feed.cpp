// SPDX-License-Identifier: GPL-2.0-or-later
// Nothing in a block is trusted: each loop uses up input, and each number is looked up.
#include "store/catalog_feed.h"

#include <tsl/robin_map.h>

#include "base/hash.h"
#include "model/trace.h"
#include "store/row_map.h"

namespace dcprof::store {
namespace {

using Readers = SectionReaders<Section>;

constexpr size_t kSamplesAtOnce = 512;

/// A definition, and its row in the catalog once it has one.
template <typename Row, typename Id>
struct Defined {
    Row row;
    Id id{};
};

struct CodeRow {
    uint64_t image = 0;
    uint64_t flags = 0;
    Offset start = 0;
    Symbol symbol;
};

/// The last trace of a CPU slot.
struct LastRead {
    Nanoseconds interval = 0;
    Sample sample;
    uint64_t event = 0;
    StackId callers = kEmptyStack;
};

StackEnd known_end(uint64_t stored) {
    const auto end = static_cast<StackEnd>(std::min<uint64_t>(stored, DCPROF_END_OTHER));
    return describe(end).key != describe(DCPROF_END_OTHER).key ? end : DCPROF_END_OTHER;
}

}  // namespace

class CatalogFeed::Chunk {
public:
    Chunk(Catalog& catalog, SampleSink& sink) : catalog_(catalog), sink_(sink) { labels_.add({}); }

    void define(Readers& in);
    void read_traces(Readers& in);

private:
    void define_codes(Readers& in);
    ImageId image(uint64_t number);
    TaskId task(uint64_t number);
    SymbolId symbol(Defined<CodeRow, SymbolId>& code);
    LocationId location(uint64_t code, uint64_t offset);
    LocationId new_location(uint64_t code, uint32_t offset);
    LocationId caller(uint64_t number);
    std::vector<LocationId> read_leaves(ByteReader& in);
    void read_changes(unsigned head, ByteReader& in, LastRead& last);
    void read_attachments(ByteReader& in, const Sample& leader);
    void pass_on();

    Catalog& catalog_;
    SampleSink& sink_;
    RowMap<EventId> events_;
    RowMap<LabelsId> labels_;
    RowMap<Defined<ImageInfo, ImageId>> images_;
    RowMap<Defined<Task, TaskId>> tasks_;
    RowMap<Defined<CodeRow, SymbolId>> codes_;
    RowMap<Defined<std::pair<uint32_t, uint32_t>, LocationId>> callers_;  ///< Codes and offsets.
    tsl::robin_map<uint64_t, LocationId, MixedHash> locations_;           ///< By code and offset.
    std::vector<Sample> samples_;
};

void CatalogFeed::Chunk::define(Readers& in) {
    for_each_unnumbered_row<Session>(
        in[Section::sessions], [&](const Session& session) { catalog_.add_session(session); });
    for_each_unnumbered_row<std::string>(in[Section::notes],
                                         [&](const std::string& note) { catalog_.add_note(note); });
    if (resume(in[Section::events], events_)) {
        for_each_row<Event>(in[Section::events],
                            [&](const Event& event) { events_.add(catalog_.intern(event)); });
    }
    if (resume(in[Section::labels], labels_)) {
        for_each_row<Labels>(in[Section::labels],
                             [&](const Labels& labels) { labels_.add(catalog_.intern(labels)); });
    }
    if (resume(in[Section::images], images_)) {
        for_each_row<ImageInfo>(in[Section::images],
                                [&](ImageInfo& image) { images_.add({std::move(image)}); });
    }
    if (resume(in[Section::tasks], tasks_)) {
        for_each_row<Task>(in[Section::tasks], [&](Task& task) { tasks_.add({std::move(task)}); });
    }
    define_codes(in);
    ByteReader& frames = in[Section::frames];
    for (resume(frames, callers_); frames.remaining() > 0;) {
        const auto code = static_cast<uint32_t>(frames.varint());
        callers_.add({{code, static_cast<uint32_t>(frames.varint())}});
    }

    for (ByteReader& renames = in [Section::renames]; renames.remaining() > 0;) {
        const uint64_t number = renames.varint();
        const LocationId renamed = location(number, renames.varint());
        const uint64_t function_number = renames.varint();
        const auto* code = codes_.find(number);
        auto* function = codes_.find(function_number);
        if (code != nullptr && (code->row.flags & kMayBeRenamed) != 0) {
            const bool fits = function != nullptr && function->row.image == code->row.image;
            catalog_.name_late(renamed, fits ? symbol(*function) : kNoSymbol);
        }
    }
}

void CatalogFeed::Chunk::define_codes(Readers& in) {
    ByteReader& rows = in[Section::codes];
    ByteReader& names = in[Section::code_names];
    Offset start = 0;
    for (resume(rows, codes_); rows.remaining() > 0 && !names.failed();) {
        CodeRow code;
        code.flags = rows.varint();
        code.image = rows.varint();
        code.start = code.symbol.start = start += unzigzag(rows.varint());
        if ((code.flags & kIsFunction) != 0) {
            code.symbol.size = rows.varint();
            code.symbol.name = as_text(names.take(names.varint()));
        }
        if ((code.flags & kHasLine) != 0) {
            code.symbol.line = static_cast<uint32_t>(rows.varint());
            code.symbol.file = as_text(names.take(names.varint()));
        }
        codes_.add({std::move(code)});
    }
}

ImageId CatalogFeed::Chunk::image(uint64_t number) {
    auto* known = images_.find(number);
    if (known != nullptr && known->id == kNoImage) {
        known->id = catalog_.intern(known->row);
    }
    return known != nullptr ? known->id : kNoImage;
}

TaskId CatalogFeed::Chunk::task(uint64_t number) {
    auto* known = tasks_.find(number);
    if (known != nullptr && known->id == kNoTask) {
        known->row.executable = image(index_of(known->row.executable));
        known->row.labels = labels_[index_of(known->row.labels)];
        known->id = catalog_.intern(known->row);
    }
    return known != nullptr ? known->id : kNoTask;
}

SymbolId CatalogFeed::Chunk::symbol(Defined<CodeRow, SymbolId>& code) {
    if (code.id == kNoSymbol && (code.row.flags & kIsFunction) != 0) {
        code.id = catalog_.intern(image(code.row.image), std::move(code.row.symbol));
    }
    return code.id;
}

[[gnu::always_inline]] inline LocationId CatalogFeed::Chunk::location(uint64_t code,
                                                                      uint64_t offset) {
    const auto known = locations_.find(code << 32 | static_cast<uint32_t>(offset));
    return known != locations_.end() ? known->second
                                     : new_location(code, static_cast<uint32_t>(offset));
}

[[gnu::noinline]] LocationId CatalogFeed::Chunk::new_location(uint64_t code, uint32_t offset) {
    auto* known = codes_.find(code);
    if (known == nullptr) {
        return kNoLocation;
    }
    const Location place{known->row.start + offset, image(known->row.image), symbol(*known)};
    // A late name is for this code alone: other code may have been at its address before.
    const bool may_be_renamed = (known->row.flags & kMayBeRenamed) != 0;
    return locations_[code << 32 | offset] =
               may_be_renamed ? catalog_.add_apart(place) : catalog_.intern(place);
}

[[gnu::always_inline]] inline LocationId CatalogFeed::Chunk::caller(uint64_t number) {
    auto* known = callers_.find(number);
    if (known != nullptr && known->id == kNoLocation) [[unlikely]] {
        known->id = location(known->row.first, known->row.second);
    }
    return known != nullptr ? known->id : kNoLocation;
}

/// All at once: these lookups do not depend on each other, so their cache misses overlap.
std::vector<LocationId> CatalogFeed::Chunk::read_leaves(ByteReader& in) {
    std::vector<LocationId> frames;
    frames.reserve(in.remaining() / 2);
    while (in.remaining() > 0) {
        const uint64_t code = in.varint();
        frames.push_back(location(code, in.varint()));
    }
    return frames;
}

void CatalogFeed::Chunk::read_changes(unsigned head, ByteReader& in, LastRead& last) {
    if ((head & kOtherTask) != 0) {
        last.sample.task = task(in.varint());
    }
    if ((head & kOtherEvent) != 0) {
        last.event = in.varint();
    }
    if ((head & kOtherEnd) != 0) {
        last.sample.end = known_end(in.varint());
    }
    if ((head & kOtherPeriod) != 0) {
        last.sample.period += unzigzag(in.varint());
    }
}

void CatalogFeed::Chunk::read_attachments(ByteReader& in, const Sample& leader) {
    for (uint64_t count = in.varint(); count > 0 && !in.failed(); --count) {
        const uint64_t type = in.varint();
        const auto value = ByteReader(in.take(in.varint())).read<GroupValue>();
        const EventId* event = events_.find(value.event);
        if (type == static_cast<uint64_t>(Attachment::Type::group_value) && event != nullptr) {
            Sample& member = samples_.emplace_back(leader);
            member.event = *event;
            member.period = value.delta;
            member.from_group = true;
        }
    }
}

void CatalogFeed::Chunk::pass_on() {
    if (!samples_.empty()) {
        sink_.on_samples(samples_);
        samples_.clear();
    }
}

void CatalogFeed::Chunk::read_traces(Readers& in) {
    for_each_row<Tally>(in[Section::tallies], [&](const Tally& tally) {
        catalog_.count(tally.counter, tally.amount, events_[index_of(tally.event)]);
    });
    const Bytes heads = in[Section::heads].rest();
    const std::vector<LocationId> leaves = read_leaves(in[Section::leaves]);
    ByteReader& frames = in[Section::callers];
    ByteReader& shapes = in[Section::shapes];
    if (leaves.size() != heads.size()) {
        return shapes.mark_failed();
    }
    std::vector<LastRead> lasts(heads.empty() ? 0 : kCpuSlots);
    std::vector<StackId> callers_of(heads.size());
    uint32_t cpu = 0;
    for (size_t index = 0; index < heads.size(); ++index) {
        const auto head = static_cast<unsigned>(heads[index]);
        cpu = (head & kOtherCpu) != 0 ? static_cast<uint32_t>(in[Section::changes].varint()) : cpu;
        LastRead& last = lasts[cpu % kCpuSlots];
        read_changes(head, in[Section::changes], last);
        StackId callers = last.callers;
        if ((head & kEarlierCallers) != 0) {
            const uint64_t distance = shapes.varint();
            if (distance > index) {
                return shapes.mark_failed();
            }
            callers = callers_of[index - distance];
        } else if ((head & kOtherCallers) != 0) {
            uint64_t dropped = shapes.varint();
            uint64_t added = shapes.varint();
            if (dropped > kMostLoggedFrames || added > frames.remaining()) {
                return shapes.mark_failed();
            }
            for (; dropped > 0; --dropped) {
                callers = catalog_[callers].caller;
            }
            for (; added > 0; --added) {
                callers = catalog_.intern(Stack{callers, caller(frames.varint())});
            }
        }
        callers_of[index] = last.callers = callers;

        Sample& sample = last.sample;
        sample.time += last.interval += unzigzag(in[Section::times].varint());
        sample.cpu = cpu;
        sample.stack = catalog_.intern(Stack{callers, leaves[index]});
        if (const EventId* event = events_.find(last.event)) [[likely]] {
            sample.event = *event;
            samples_.push_back(sample);
        } else if (last.event != kNoEvent) {
            catalog_.count(Counter::lost_damaged, 1);
        }
        if ((head & kHasAttachments) != 0) {
            read_attachments(in[Section::attachments], sample);
        }
        if (samples_.size() >= kSamplesAtOnce) {
            pass_on();
        }
    }
    pass_on();
}

CatalogFeed::CatalogFeed(Catalog& catalog, SampleSink& sink) : catalog_(catalog), sink_(sink) {}
CatalogFeed::~CatalogFeed() = default;

std::optional<uint64_t> CatalogFeed::take(const Block& block) {
    if (!chunk_ || block.info.chunk != chunk_number_ || block.info.type == BlockType::begin) {
        chunk_ = std::make_unique<Chunk>(catalog_, sink_);
        chunk_number_ = block.info.chunk;
    }
    Readers in(block.sections);
    const uint64_t count = in[Section::heads].remaining();
    if (count > kMostTracesInBlock) {
        return std::nullopt;
    }
    if (block.info.type == BlockType::traces) {
        chunk_->read_traces(in);
    } else {
        chunk_->define(in);
    }
    return in.failed() ? std::nullopt : std::optional(count);
}

std::optional<uint64_t> CatalogFeed::decode(const BlockInfo& info, Bytes content) {
    if (info.type == BlockType::aux) {
        return decode_aux(content, sink_);
    }
    const std::optional<Sections> sections = split_sections(content);
    return sections ? take({info, *sections}) : std::nullopt;
}

void CatalogFeed::on_block(const Block& block) {
    if (block.info.type == BlockType::aux) {
        ByteReader place(block.sections[0]);
        sink_.on_aux({static_cast<uint32_t>(place.varint()), place.varint(), block.sections[1]});
    } else {
        take(block);
    }
}

}  // namespace dcprof::store
