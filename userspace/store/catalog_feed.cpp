// SPDX-License-Identifier: GPL-2.0-or-later
// Nothing in a block is trusted: each loop uses up input, and each number is looked up.
#include "store/catalog_feed.h"

#include "model/trace.h"
#include "store/chunk_tables.h"

namespace dcprof::store {
namespace {

using Readers = ChunkTables::Readers;

constexpr size_t kSamplesAtOnce = 512;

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
    Chunk(Catalog& catalog, SampleSink& sink) : catalog_(catalog), sink_(sink), tables_(catalog) {}

    void define(Readers& in) { tables_.define(in); }
    void read_traces(Readers& in);

private:
    void read_changes(unsigned head, ByteReader& in, LastRead& last);
    void read_attachments(ByteReader& in, const Sample& leader);
    StackId want(StackId logged);
    void pass_on();

    Catalog& catalog_;
    SampleSink& sink_;
    ChunkTables tables_;

    // A block's stacks go through these three in turn. Until a sample is passed on, its stack is a
    // row of `wanted_`.
    Table<StackId, LoggedStack> logged_;  ///< Each caller that a trace has added.
    Table<StackId, Stack> wanted_;        ///< Those that the sink needs, and the leaves.
    std::vector<StackId> in_catalog_;     ///< For each row of `wanted_`.
    std::vector<StackId> path_;
    std::vector<Sample> samples_;
};

void CatalogFeed::Chunk::read_changes(unsigned head, ByteReader& in, LastRead& last) {
    if ((head & kOtherTask) != 0) {
        last.sample.task = tables_.task(in.varint());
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
        const EventId* event = tables_.event(value.event);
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
        const EventId* event = tables_.event(index_of(tally.event));
        catalog_.count(tally.counter, tally.amount, event != nullptr ? *event : EventId{});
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
            leaves = tables_.read_leaves(in[Section::leaves], kSamplesAtOnce);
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
                callers = logged_.add({{callers, tables_.caller(frames.varint())}});
            }
        }
        callers_of[index] = last.callers = callers;

        Sample& sample = last.sample;
        sample.time += last.interval += unzigzag(in[Section::times].varint());
        sample.cpu = cpu;
        const EventId* event = tables_.event(last.event);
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
