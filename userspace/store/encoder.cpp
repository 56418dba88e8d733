// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the new rows of a catalog, and new samples, into the sections of one chunk.
#include "store/encoder.h"

#include <cstring>

#include "store/rows.h"

namespace dcprof::store {
namespace {

/// The number of the first new row, then the rows.
template <typename Rows>
void encode_rows(const Rows& rows, size_t& next, ByteWriter& out) {
    if (next == rows.size()) {
        return;
    }
    out.varint(next);
    for (RowWriter write(out); next < rows.size(); ++next) {
        write(*(rows.begin() + static_cast<ptrdiff_t>(next)));
    }
}

/// Rows are mostly first used in the order of their numbers. So 0 stands for the row after the
/// last one that 0 stood for, and any other row is its number plus one.
uint64_t code_of_row(uint64_t row, uint64_t& next_new) {
    if (row != next_new) {
        next_new = std::max(next_new, row + 1);
        return row + 1;
    }
    ++next_new;
    return 0;
}

/// Where the parts go that every sample has.
struct Columns {
    std::byte* heads;
    std::byte* stacks;
    std::byte* times;
    const uint64_t* next_tip;
};

/// The stacks and times of the first sample, and of those after it that differ in nothing else.
/// Returns their number. It works on copies, since a store of a byte might change anything.
[[gnu::noinline]] size_t encode_alike(std::span<const Sample> samples, SampleContext& context,
                                      Columns& columns) {
    constexpr size_t kRest = sizeof(Sample) - offsetof(Sample, task);
    static_assert(std::has_unique_object_representations_v<Sample>);
    const Sample first = samples.front();
    SampleContext last = context;
    Columns to = columns;
    auto sample = samples.begin();
    do {
        const uint64_t interval = sample->time - std::exchange(last.time, sample->time);
        const uint64_t stack = index_of(sample->stack);
        unsigned head = 0;
        if (*to.next_tip == stack) {
            head = kNextNewStack;
            ++to.next_tip;
        } else {
            while (*to.next_tip <= stack)
                [[unlikely]] {
                    ++to.next_tip;
                }
            if (last.stack != stack) {
                head = kOtherStack;
                to.stacks = put_varint(to.stacks, stack);
            }
        }
        last.stack = stack;
        to.times = put_varint(to.times, zigzag(interval - std::exchange(last.interval, interval)));
        *to.heads++ = static_cast<std::byte>(head);
    } while (++sample != samples.end() && !first.from_group && sample->period == first.period &&
             std::memcmp(&sample->task, &first.task, kRest) == 0);
    context = last;
    columns = to;
    return static_cast<size_t>(sample - samples.begin());
}

}  // namespace

void Encoder::encode(std::span<const Sample> samples, SectionWriters& out) {
    encode_small_tables(out);
    // Each of these starts from the first new row of the next one's table.
    encode_stacks(out);
    encode_locations(out);
    encode_symbols(out);
    encode_samples(samples, out);
}

void Encoder::encode_small_tables(SectionWriters& out) {
    encode_rows(catalog_.sessions(), sessions_, out[Section::sessions]);
    encode_rows(catalog_.events(), events_, out[Section::events]);
    encode_rows(catalog_.images(), images_, out[Section::images]);
    encode_rows(catalog_.tasks(), tasks_, out[Section::tasks]);
    encode_rows(catalog_.notes(), notes_, out[Section::notes]);
    // Tallies are totals for the segment so far, so that a lost chunk loses none.
    size_t first_tally = 0;
    std::vector<Tally> tallies = catalog_.tallies();
    if (unwritten_ != 0) {
        tallies.push_back({.counter = Counter::lost_unwritten, .amount = unwritten_});
    }
    encode_rows(tallies, first_tally, out[Section::tallies]);

    for (; late_names_ < catalog_.named_late().size(); ++late_names_) {
        const LocationId location = catalog_.named_late()[late_names_];
        if (index_of(location) < locations_) {
            out[Section::late_names].varint(index_of(location));
            out[Section::late_names].varint(index_of(catalog_[location].symbol));
        }
    }
}

void Encoder::encode_symbols(SectionWriters& out) {
    ByteWriter& rows = out[Section::symbols];
    if (symbols_ < catalog_.symbols().size()) {
        rows.varint(symbols_);
    }
    uint64_t last_start = 0;
    for (; symbols_ < catalog_.symbols().size(); ++symbols_) {
        const ImageSymbol& symbol = catalog_[static_cast<SymbolId>(symbols_)];
        rows.varint(index_of(symbol.image));
        rows.varint(zigzag(symbol.start - std::exchange(last_start, symbol.start)));
        rows.varint(symbol.size);
        out[Section::symbol_names].sized(as_bytes(symbol.name));
    }
}

// A location with a symbol is a distance from its start. One without is an image and an offset.
void Encoder::encode_locations(SectionWriters& out) {
    ByteWriter& rows = out[Section::locations];
    ByteWriter& offsets = out[Section::location_offsets];
    uint64_t next_symbol = symbols_;
    uint64_t last_offset = 0;
    if (locations_ < catalog_.locations().size()) {
        rows.varint(locations_);
        rows.varint(next_symbol);
    }
    for (; locations_ < catalog_.locations().size(); ++locations_) {
        const Location& location = catalog_[static_cast<LocationId>(locations_)];
        rows.varint(code_of_row(index_of(location.symbol), next_symbol));
        if (location.symbol != kNoSymbol) {
            offsets.varint(location.offset - catalog_[location.symbol].start);
        } else {
            rows.varint(index_of(location.image));
            offsets.varint(zigzag(location.offset - std::exchange(last_offset, location.offset)));
        }
    }
}

inline Encoder::Rank Encoder::rank_of(size_t caller, size_t callee) {
    // A place is the outermost frame of one stack only, so that pair need not be remembered.
    if (caller == index_of(kNoLocation)) {
        return {0, true};
    }
    Callees& known = callees_[caller];
    if (known.count == 0) {
        known.first = static_cast<uint32_t>(callee);
    }
    const uint64_t rank =
        known.first == callee
            ? 0
            : ranks_.try_emplace(uint64_t{caller} << 32 | callee, known.count).first->second;
    const bool is_new = rank == known.count;
    known.count += is_new ? 1 : 0;
    return {rank, is_new};
}

// A new stack nearly always lies on the one before it, so stacks go in runs. And a call site has
// few callees, so a frame is its rank among those of its caller: mostly 0, and a few bits after
// zstd.
void Encoder::encode_stacks(SectionWriters& out) {
    ByteWriter& runs = out[Section::stack_runs];
    const size_t end = catalog_.stacks().size();
    const auto stack_at = [&](size_t row) { return catalog_[static_cast<StackId>(row)]; };
    uint64_t next_location = locations_;
    if (stacks_ < end) {
        runs.varint(stacks_);
        runs.varint(next_location);
    }
    callees_.resize(catalog_.locations().size());
    run_tips_.clear();

    while (stacks_ < end) {
        size_t run_end = stacks_ + 1;
        while (run_end < end && index_of(stack_at(run_end).caller) == run_end - 1) {
            ++run_end;
        }
        const StackId base = stack_at(stacks_).caller;
        runs.varint(base == kEmptyStack ? 0 : stacks_ - index_of(base));
        runs.varint(run_end - stacks_);
        run_tips_.push_back(run_end - 1);

        for (size_t caller = index_of(catalog_[base].location); stacks_ < run_end; ++stacks_) {
            const size_t callee = index_of(stack_at(stacks_).location);
            const auto [rank, is_new] = rank_of(caller, callee);
            out[Section::stack_ranks].varint(rank * 2 + (is_new ? 1 : 0));
            if (is_new) {
                out[Section::stack_edges].varint(code_of_row(callee, next_location));
            }
            caller = callee;
        }
    }
}

void Encoder::encode_samples(std::span<const Sample> samples, SectionWriters& out) {
    ByteWriter& changes = out[Section::sample_changes];
    std::vector<SampleContext> contexts(SampleContext::kSlots);
    uint64_t cpu = 0;
    // No stack has the number that ends this list.
    run_tips_.push_back(UINT64_MAX);
    Columns columns{out[Section::sample_heads].open(samples.size()),
                    out[Section::sample_stacks].open(samples.size() * kLongestVarint),
                    out[Section::sample_times].open(samples.size() * kLongestVarint),
                    run_tips_.data()};
    while (!samples.empty()) {
        const Sample& sample = samples.front();
        SampleContext& last = contexts[sample.cpu % SampleContext::kSlots];
        unsigned head = sample.from_group ? kFromGroup : 0;
        const auto note = [&](SampleHead flag, uint64_t& known, uint64_t value) {
            if (known != value) {
                head |= flag;
                changes.varint(known = value);
            }
        };
        note(kOtherCpu, cpu, sample.cpu);
        note(kOtherTask, last.task, index_of(sample.task));
        note(kOtherEvent, last.event, index_of(sample.event));
        note(kOtherEnd, last.end, static_cast<uint64_t>(sample.end));
        if (last.period != sample.period) {
            head |= kOtherPeriod;
            out[Section::sample_periods].varint(
                zigzag(sample.period - std::exchange(last.period, sample.period)));
        }
        std::byte* first_head = columns.heads;
        samples = samples.subspan(encode_alike(samples, last, columns));
        *first_head |= static_cast<std::byte>(head);
    }
    out[Section::sample_heads].close(columns.heads);
    out[Section::sample_stacks].close(columns.stacks);
    out[Section::sample_times].close(columns.times);
}

}  // namespace dcprof::store
