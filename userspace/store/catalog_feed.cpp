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

/// Each sample reads one, so the symbol's text is kept elsewhere.
struct Code {
    Location start;  ///< Its image and symbol are set at its first use.
    uint32_t image_number = 0;
    uint32_t symbol_index = 0;
    uint32_t flags = 0;
    bool is_used = false;

    Location at(uint32_t offset) const {
        return {start.offset + offset, start.image, start.symbol};
    }
};

struct LoggedStack : Stack {
    StackId wanted = kEmptyStack;  ///< Its copy, once it has one.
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
    const Code& code(uint64_t number);
    void use(Code& code);
    LocationId location(uint64_t number, uint32_t offset);
    LocationId caller(uint64_t number);
    std::vector<LocationId> read_leaves(ByteReader& in);
    void read_changes(unsigned head, ByteReader& in, LastRead& last);
    void read_attachments(ByteReader& in, const Sample& leader);
    StackId want(StackId logged);
    void pass_on();

    Catalog& catalog_;
    SampleSink& sink_;
    RowMap<EventId> events_;
    RowMap<LabelsId> labels_;
    RowMap<Defined<ImageInfo, ImageId>> images_;
    RowMap<Defined<Task, TaskId>> tasks_;
    RowMap<Code> codes_;
    std::vector<Symbol> symbols_;
    RowMap<Defined<std::pair<uint32_t, uint32_t>, LocationId>> callers_;  ///< Codes and offsets.
    tsl::robin_map<uint64_t, LocationId, MixedHash> renamable_;           ///< By code and offset.

    // A block's stacks go from the first of these to the last. Until a sample is passed on, its
    // stack is a row of `wanted_`.
    Table<StackId, LoggedStack> logged_;  ///< Each caller that was added.
    Table<StackId, Stack> wanted_;        ///< Those of samples that need them, and the leaves.
    std::vector<StackId> in_catalog_;     ///< For each of those.
    std::vector<StackId> path_;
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
        const LocationId renamed = location(number, static_cast<uint32_t>(renames.varint()));
        const Code& old = code(number);
        const Code& function = code(renames.varint());
        if ((old.flags & kMayBeRenamed) != 0) {
            const bool fits = function.image_number == old.image_number;
            catalog_.name_late(renamed, fits ? function.start.symbol : kNoSymbol);
        }
    }
}

void CatalogFeed::Chunk::define_codes(Readers& in) {
    ByteReader& rows = in[Section::codes];
    ByteReader& names = in[Section::code_names];
    Offset start = 0;
    for (resume(rows, codes_); rows.remaining() > 0 && !names.failed();) {
        const auto flags = static_cast<uint32_t>(rows.varint());
        const auto image = static_cast<uint32_t>(rows.varint());
        start += unzigzag(rows.varint());
        codes_.add({{start}, image, static_cast<uint32_t>(symbols_.size()), flags});
        Symbol& symbol = symbols_.emplace_back(Symbol{.start = start});
        if ((flags & kIsFunction) != 0) {
            symbol.size = rows.varint();
            symbol.name = as_text(names.take(names.varint()));
        }
        if ((flags & kHasLine) != 0) {
            symbol.line = static_cast<uint32_t>(rows.varint());
            symbol.file = as_text(names.take(names.varint()));
        }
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

[[gnu::always_inline]] inline const Code& CatalogFeed::Chunk::code(uint64_t number) {
    static constexpr Code kLost{.is_used = true};
    Code* known = codes_.find(number);
    if (known != nullptr && !known->is_used) [[unlikely]] {
        use(*known);
    }
    return known != nullptr ? *known : kLost;
}

void CatalogFeed::Chunk::use(Code& code) {
    code.is_used = true;
    code.start.image = image(code.image_number);
    if ((code.flags & kIsFunction) != 0) {
        code.start.symbol =
            catalog_.intern(code.start.image, std::move(symbols_[code.symbol_index]));
    }
}

LocationId CatalogFeed::Chunk::location(uint64_t number, uint32_t offset) {
    const Code& known = code(number);
    const Location place = known.at(offset);
    if ((known.flags & kMayBeRenamed) == 0) {
        return place == Location{} ? kNoLocation : catalog_.intern(place);
    }
    // A late name is for this code alone: other code may have been at its address before.
    LocationId& own = renamable_[number << 32 | offset];
    return own = own != kNoLocation ? own : catalog_.add_apart(place);
}

[[gnu::always_inline]] inline LocationId CatalogFeed::Chunk::caller(uint64_t number) {
    auto* known = callers_.find(number);
    if (known != nullptr && known->id == kNoLocation) [[unlikely]] {
        known->id = location(known->row.first, known->row.second);
    }
    return known != nullptr ? known->id : kNoLocation;
}

std::vector<LocationId> CatalogFeed::Chunk::read_leaves(ByteReader& in) {
    std::vector<Location> places;
    std::vector<std::pair<size_t, LocationId>> apart;
    places.reserve(kSamplesAtOnce);
    while (in.remaining() > 0 && places.size() < kSamplesAtOnce) {
        const uint64_t number = in.varint();
        const auto offset = static_cast<uint32_t>(in.varint());
        if (const Code& known = code(number); (known.flags & kMayBeRenamed) == 0) {
            places.push_back(known.at(offset));
        } else {
            apart.emplace_back(places.size(), location(number, offset));
            places.emplace_back();
        }
    }
    std::vector<LocationId> ids = catalog_.intern(places);
    for (const auto& [index, id] : apart) {
        ids[index] = id;
    }
    return ids;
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

StackId CatalogFeed::Chunk::want(StackId logged) {
    for (; logged != kEmptyStack && logged_[logged].wanted == kEmptyStack;
         logged = logged_[logged].caller) {
        path_.push_back(logged);
    }
    StackId wanted = logged_[logged].wanted;
    for (; !path_.empty(); path_.pop_back()) {
        LoggedStack& next = logged_[path_.back()];
        wanted = next.wanted = wanted_.add({wanted, next.location});
    }
    return wanted;
}

void CatalogFeed::Chunk::pass_on() {
    if (!samples_.empty()) {
        catalog_.intern(wanted_, in_catalog_);
        for (Sample& sample : samples_) {
            sample.stack = in_catalog_[index_of(sample.stack)];
        }
        sink_.on_samples(samples_);
        samples_.clear();
    }
}

void CatalogFeed::Chunk::read_traces(Readers& in) {
    for_each_row<Tally>(in[Section::tallies], [&](const Tally& tally) {
        catalog_.count(tally.counter, tally.amount, events_[index_of(tally.event)]);
    });
    const Bytes heads = in[Section::heads].rest();
    std::vector<LocationId> leaves;
    ByteReader& frames = in[Section::callers];
    ByteReader& shapes = in[Section::shapes];
    logged_.clear();
    logged_.add({});
    wanted_.clear();
    in_catalog_ = {wanted_.add({})};
    samples_.clear();
    std::vector<LastRead> lasts(heads.empty() ? 0 : kCpuSlots);
    std::vector<StackId> callers_of(heads.size());
    uint32_t cpu = 0;
    for (size_t index = 0; index < heads.size(); ++index) {
        if (index % kSamplesAtOnce == 0) {
            pass_on();
            leaves = read_leaves(in[Section::leaves]);
        }
        if (index % kSamplesAtOnce >= leaves.size()) {
            return shapes.mark_failed();
        }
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
                callers = logged_[callers].caller;
            }
            for (; added > 0; --added) {
                callers = logged_.add({{callers, caller(frames.varint())}});
            }
        }
        callers_of[index] = last.callers = callers;

        Sample& sample = last.sample;
        sample.time += last.interval += unzigzag(in[Section::times].varint());
        sample.cpu = cpu;
        const EventId* event = events_.find(last.event);
        sample.event = event != nullptr ? *event : EventId{};
        const bool is_whole =
            callers != kEmptyStack && (event == nullptr || sink_.needs_callers(sample));
        sample.stack =
            wanted_.add({is_whole ? want(callers) : kEmptyStack, leaves[index % kSamplesAtOnce]});
        if (event != nullptr) [[likely]] {
            samples_.push_back(sample);
        } else if (last.event != kNoEvent) {
            catalog_.count(Counter::lost_damaged, 1);
        }
        if ((head & kHasAttachments) != 0) {
            read_attachments(in[Section::attachments], sample);
        }
    }
    pass_on();
    if (in[Section::leaves].remaining() > 0 ||
        leaves.size() % kSamplesAtOnce != heads.size() % kSamplesAtOnce) {
        shapes.mark_failed();
    }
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
