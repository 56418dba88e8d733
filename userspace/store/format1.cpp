// SPDX-License-Identifier: GPL-2.0-or-later
// Documentation/file-format-1.md is the specification. Nothing in a block is trusted: each loop
// uses up input, and each row number is looked up.
#include <tsl/robin_map.h>

#include <map>

#include "base/hash.h"
#include "store/block.h"
#include "store/row_map.h"

namespace dcprof::store {
namespace format1 {
namespace {

// clang-format off
enum class Section : uint8_t {
    sessions, events, images, tasks, notes, tallies, symbols, symbol_names, locations,
    location_offsets, late_names, stack_runs, stack_ranks, stack_edges, sample_heads,
    sample_changes, sample_times, sample_periods, sample_stacks,
};

constexpr std::array kEnds = {
    DCPROF_END_NOT_WALKED, DCPROF_END_OUTERMOST, DCPROF_END_CHAIN, DCPROF_END_NO_USER,
    DCPROF_END_DEPTH, DCPROF_END_COPY, DCPROF_END_TRIMMED, DCPROF_END_UNREADABLE,
    DCPROF_END_NO_RULE, DCPROF_END_UNRESOLVED, DCPROF_END_BAD_FRAME, DCPROF_END_TIME,
};
// clang-format on

enum SampleHead : uint8_t {
    kOtherCpu = 1 << 0,
    kOtherTask = 1 << 1,
    kOtherEvent = 1 << 2,
    kOtherEnd = 1 << 3,
    kOtherPeriod = 1 << 4,
    kOtherStack = 1 << 5,
    kNextNewStack = 1 << 6,
    kFromGroup = 1 << 7,
};

/// The last sample of a CPU, with the recording's own numbers.
struct SampleContext {
    uint64_t time = 0;
    uint64_t interval = 0;
    uint64_t period = 0;
    uint64_t stack = 0;
    uint64_t task = 0;
    uint64_t event = 0;
    uint64_t end = 0;
};

using Readers = SectionReaders<Section>;

/// Format 1 has these facts only as words of the recorder's command line.
Session with_options(Session session) {
    const std::vector<std::string>& words = session.command_line;
    const bool is_operf = !words.empty() && words.front() == "operf";
    for (const std::string& word : std::span(words.begin(), std::ranges::find(words, "--"))) {
        session.is_flight_recorder |= word.starts_with("--flight-recorder");
        session.separates_threads |= is_operf && word == "--separate-thread";
        session.separates_cpus |= is_operf && word == "--separate-cpu";
    }
    return session;
}

uint64_t row_of_code(uint64_t code, uint64_t& next_new) {
    const uint64_t row = code == 0 ? next_new : code - 1;
    next_new = std::max(next_new, row + 1);
    return row;
}

class Decoder final : public BlockDecoder {
public:
    Decoder(Catalog& catalog, SampleSink& sink);

    std::optional<uint64_t> decode(const BlockInfo& info, Bytes content) override;

private:
    struct StoredStack {
        StackId id = kEmptyStack;
        uint32_t location_row = kLostRow;
    };
    struct StoredLocation {
        LocationId id = kNoLocation;
        uint32_t first_callee_row = kLostRow;
    };
    static constexpr uint32_t kLostRow = UINT32_MAX;

    void decode_small_tables(Readers& in);
    void decode_symbols(Readers& in);
    void decode_locations(Readers& in);
    void decode_stacks(Readers& in);
    void decode_samples(Readers& in);
    StoredStack stack_at(uint64_t row);

    Catalog& catalog_;
    SampleSink& sink_;
    LabelsId labels_{};
    RowMap<EventId> events_;
    RowMap<ImageId> images_;
    RowMap<TaskId> tasks_;
    RowMap<SymbolId> symbols_;
    RowMap<StoredLocation> locations_;
    RowMap<StoredStack> stacks_;
    /// By caller's row and rank: those that `locations_` does not hold.
    tsl::robin_map<uint64_t, uint32_t, MixedHash> callees_;
    std::map<std::pair<Counter, EventId>, uint64_t> counted_;
    std::vector<uint64_t> run_tips_;
    std::vector<Sample> samples_;
};

Decoder::Decoder(Catalog& catalog, SampleSink& sink) : catalog_(catalog), sink_(sink) {
    images_.add(kNoImage);
    tasks_.add(kNoTask);
    symbols_.add(kNoSymbol);
    locations_.add({});
    stacks_.add({kEmptyStack, 0});
}

std::optional<uint64_t> Decoder::decode(const BlockInfo& info, Bytes content) {
    if (info.type == BlockType::aux) {
        return decode_aux(content, sink_);
    }
    const std::optional<Sections> sections = split_sections(content);
    Readers in(sections.value_or(Sections{}));
    const uint64_t count = in[Section::sample_heads].remaining();
    if (!sections || count > kMostTracesInBlock) {
        return std::nullopt;
    }
    decode_small_tables(in);
    decode_symbols(in);
    decode_locations(in);
    decode_stacks(in);
    decode_samples(in);
    if (in.failed()) {
        return std::nullopt;
    }
    catalog_.count(Counter::lost_damaged, count - samples_.size());
    if (!samples_.empty()) {
        sink_.on_samples(samples_);
    }
    return count;
}

void Decoder::decode_small_tables(Readers& in) {
    for_each_unnumbered_row<Session>(in[Section::sessions], [&](const Session& session) {
        catalog_.add_session(with_options(session));
        labels_ = catalog_.intern(Labels().on_host(session.host));
    });
    for_each_unnumbered_row<std::string>(in[Section::notes],
                                         [&](const std::string& note) { catalog_.add_note(note); });
    if (resume(in[Section::events], events_)) {
        for_each_row<Event>(in[Section::events],
                            [&](const Event& event) { events_.add(catalog_.intern(event)); });
    }
    if (resume(in[Section::images], images_)) {
        for_each_row<ImageInfo>(in[Section::images], [&](const ImageInfo& image) {
            images_.add(catalog_.intern(image));
        });
    }
    if (resume(in[Section::tasks], tasks_)) {
        for_each_row<Task>(in[Section::tasks], [&](Task& task) {
            task.executable = images_[index_of(task.executable)];
            task.labels = labels_;
            tasks_.add(catalog_.intern(task));
        });
    }
    for_each_unnumbered_row<Tally>(in[Section::tallies], [&](const Tally& tally) {
        uint64_t& counted = counted_[{tally.counter, tally.event}];
        if (tally.amount > counted) {
            catalog_.count(tally.counter, tally.amount - counted, events_[index_of(tally.event)]);
            counted = tally.amount;
        }
    });
}

void Decoder::decode_symbols(Readers& in) {
    ByteReader& rows = in[Section::symbols];
    ByteReader& names = in[Section::symbol_names];
    Symbol symbol;
    for (resume(rows, symbols_); rows.remaining() > 0 && !names.failed();) {
        const ImageId image = images_[rows.varint()];
        symbol.start += unzigzag(rows.varint());
        symbol.size = rows.varint();
        symbol.name = as_text(names.take(names.varint()));
        symbols_.add(catalog_.intern(image, symbol));
    }
}

void Decoder::decode_locations(Readers& in) {
    for (ByteReader& late = in [Section::late_names]; late.remaining() > 0;) {
        const LocationId location = locations_[late.varint()].id;
        const uint64_t symbol_row = late.varint();
        const SymbolId symbol = symbols_[symbol_row];
        const ImageId image = catalog_[location].image;
        if (symbol_row == 0 ? catalog_[image].kind == ImageKind::anonymous
                            : image == catalog_[symbol].image) {
            catalog_.name_late(location, symbol);
        }
    }
    ByteReader& rows = in[Section::locations];
    ByteReader& offsets = in[Section::location_offsets];
    uint64_t next_symbol = resume(rows, locations_) ? rows.varint() : 0;
    uint64_t last_offset = 0;
    const auto add = [&](const Location& location) {
        // A late name is for this row alone: other code may have been at its address before.
        const bool may_be_renamed = catalog_[location.image].kind == ImageKind::anonymous;
        locations_.add({may_be_renamed ? catalog_.add_apart(location) : catalog_.intern(location)});
    };
    while (rows.remaining() > 0 && !offsets.failed()) {
        const uint64_t symbol_row = row_of_code(rows.varint(), next_symbol);
        const uint64_t offset = offsets.varint();
        if (symbol_row == 0) {
            last_offset += unzigzag(offset);
            add({.offset = last_offset, .image = images_[rows.varint()]});
        } else if (const SymbolId id = symbols_[symbol_row]; id != kNoSymbol) {
            add({catalog_[id].start + offset, catalog_[id].image, id});
        } else {
            locations_.add({});
        }
    }
}

Decoder::StoredStack Decoder::stack_at(uint64_t row) {
    const StoredStack* stack = stacks_.find(row);
    return stack != nullptr ? *stack : StoredStack{catalog_.intern(Stack{})};
}

void Decoder::decode_stacks(Readers& in) {
    ByteReader& runs = in[Section::stack_runs];
    ByteReader& ranks = in[Section::stack_ranks];
    uint64_t next_location = resume(runs, stacks_) ? runs.varint() : 0;
    run_tips_.clear();
    while (runs.remaining() > 0 && !ranks.failed()) {
        const uint64_t distance = runs.varint();
        StoredStack stack = stack_at(distance == 0 ? 0 : stacks_.next() - distance);
        for (uint64_t length = runs.varint(); length > 0 && !ranks.failed(); --length) {
            const uint64_t code = ranks.varint();
            const uint64_t edge =
                uint64_t{stack.location_row} << 32 | static_cast<uint32_t>(code / 2);
            StoredLocation* first_of =
                code / 2 == 0 ? locations_.find(stack.location_row) : nullptr;
            if (code % 2 != 0) {
                const auto callee = static_cast<uint32_t>(
                    row_of_code(in[Section::stack_edges].varint(), next_location));
                if (stack.location_row != kLostRow) {
                    (first_of != nullptr ? first_of->first_callee_row : callees_[edge]) = callee;
                }
                stack.location_row = callee;
            } else if (first_of != nullptr) {
                stack.location_row = first_of->first_callee_row;
            } else {
                const auto callee = callees_.find(edge);
                stack.location_row = callee != callees_.end() ? callee->second : kLostRow;
            }
            stack.id = catalog_.intern(Stack{stack.id, locations_[stack.location_row].id});
            stacks_.add(stack);
        }
        run_tips_.push_back(stacks_.next() - 1);
    }
}

void Decoder::decode_samples(Readers& in) {
    ByteReader& changes = in[Section::sample_changes];
    std::vector<SampleContext> contexts(kCpuSlots);
    uint32_t cpu = 0;
    size_t next_tip = 0;
    samples_.clear();
    for (const std::byte head_byte : in[Section::sample_heads].rest()) {
        const auto head = static_cast<unsigned>(head_byte);
        const auto update = [&](SampleHead flag, auto& known) {
            if ((head & flag) != 0) {
                known = changes.varint();
            }
        };
        update(kOtherCpu, cpu);
        SampleContext& last = contexts[cpu % kCpuSlots];
        update(kOtherTask, last.task);
        update(kOtherEvent, last.event);
        update(kOtherEnd, last.end);
        if ((head & kOtherPeriod) != 0) {
            last.period += unzigzag(in[Section::sample_periods].varint());
        }
        if ((head & kNextNewStack) != 0) {
            last.stack = next_tip < run_tips_.size() ? run_tips_[next_tip++] : 0;
        } else {
            if ((head & kOtherStack) != 0) {
                last.stack = in[Section::sample_stacks].varint();
            }
            while (next_tip < run_tips_.size() && run_tips_[next_tip] <= last.stack) {
                ++next_tip;
            }
        }
        last.interval += unzigzag(in[Section::sample_times].varint());
        last.time += last.interval;

        if (const EventId* event = events_.find(last.event)) {
            samples_.push_back({.time = last.time,
                                .period = last.period,
                                .stack = stack_at(last.stack != 0 ? last.stack : kLostRow).id,
                                .task = tasks_[last.task],
                                .cpu = cpu,
                                .event = *event,
                                .end = last.end < kEnds.size() ? kEnds[last.end] : DCPROF_END_OTHER,
                                .from_group = (head & kFromGroup) != 0});
        }
    }
}

}  // namespace
}  // namespace format1

std::unique_ptr<BlockDecoder> format1_decoder(Catalog& catalog, SampleSink& sink) {
    return std::make_unique<format1::Decoder>(catalog, sink);
}

}  // namespace dcprof::store
