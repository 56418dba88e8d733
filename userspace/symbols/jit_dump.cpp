// SPDX-License-Identifier: GPL-2.0-or-later
// Parses the records, and chooses by time among the functions that have had an address.
#include "symbols/jit_dump.h"

#include <algorithm>
#include <utility>

namespace dcprof::symbols {
namespace {

struct DumpHeader {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
    uint32_t machine;
    uint32_t padding;
    uint32_t pid;
    uint64_t time;
    uint64_t flags;
};

struct DumpRecord {
    enum Kind : uint32_t { load, move, lines, close, unwinding };

    Kind kind;
    uint32_t size;
    uint64_t time;
};

constexpr size_t kLongestDumpedName = 16 * kKiB;
/// About what the tables take for a function.
constexpr size_t kBytesForFunction = 192;

std::string_view take_text(ByteReader& record) {
    const std::string_view text = text_at(record.rest());
    record.take(text.size() + 1);
    return text.substr(0, kLongestDumpedName);
}

}  // namespace

bool JitDump::read_header(Bytes file) {
    constexpr uint64_t kCountsCycles = 1;
    // V8 marks its dumps so, and gives lines the places that they have in perf inject's files.
    constexpr uint32_t kPaddingOfV8 = 0xdeadbeef;
    constexpr uint64_t kShiftOfV8 = 64;
    ByteReader in(file);
    const auto header = in.read<DumpHeader>();
    if (in.failed()) {
        return false;
    }
    if (header.magic != 0x4a695444 || header.version > 2 || header.size < sizeof header) {
        fault_ = "it is no jitdump of a known version";
        return false;
    }
    has_clock_ = has_clock_ && (header.flags & kCountsCycles) == 0;
    line_shift_ = header.padding == kPaddingOfV8 ? kShiftOfV8 : 0;
    offset_ = header.size;
    return true;
}

bool JitDump::read(Bytes file) {
    if (!fault_.empty() || (offset_ == 0 && !read_header(file))) {
        return false;
    }
    const uint64_t first = offset_;
    for (std::string_view fault; offset_ <= file.size();) {
        ByteReader in(file.subspan(offset_));
        const auto record = in.read<DumpRecord>();
        const ByteReader body(
            in.take(std::max<size_t>(record.size, sizeof record) - sizeof record));
        // Some runtimes make the file longer than what they have written.
        if (in.failed() || record.size == 0) {
            break;
        }
        fault = record.size < sizeof record ? "a record is damaged"
                : kept_bytes_ > kLargest    ? "it has more than 256 MiB of names, lines and rules"
                                            : "";
        if (!fault.empty()) {
            // What is not read may replace any function that was.
            *this = JitDump();
            fault_ = fault;
            return true;
        }
        switch (record.kind) {
        case DumpRecord::load:
            read_load(body, record.time);
            break;
        case DumpRecord::move:
            read_move(body, record.time);
            break;
        case DumpRecord::lines:
            read_lines(body);
            break;
        case DumpRecord::unwinding:
            read_unwinding(body);
            break;
        default:
            break;
        }
        offset_ += record.size;
    }
    version_ += offset_ != first ? 1 : 0;
    return offset_ != first;
}

void JitDump::place(uint64_t index, uint64_t size, const Placement& placement) {
    const std::string& name = bodies_[placement.body].name;
    by_index_[index] = static_cast<uint32_t>(placements_.size());
    ranges_.add(placement.start, size, name, by_index_[index]);
    placements_.push_back(placement);
    last_time_ = std::max(last_time_, placement.from);
    kept_bytes_ += kBytesForFunction + 2 * name.size();
}

void JitDump::read_load(ByteReader record, Nanoseconds time) {
    const auto [ids, mapped, start, size, index] = record.read<std::array<uint64_t, 5>>();
    Body body = std::exchange(next_, {});
    body.name = take_text(record);
    if (next_address_ != start) {
        body.lines.clear();
    }
    if (!record.failed()) {
        has_unwinding_ = has_unwinding_ || !body.eh_frame.empty();
        bodies_.push_back(std::move(body));
        place(index, size, {start, static_cast<uint32_t>(bodies_.size() - 1), time});
    }
}

void JitDump::read_move(ByteReader record, Nanoseconds time) {
    const auto [ids, mapped, from, to, size, index] = record.read<std::array<uint64_t, 6>>();
    const auto known = by_index_.find(index);
    if (known != by_index_.end() && placements_[known->second].start == from) {
        placements_[known->second].until = time;
        place(index, size, {to, placements_[known->second].body, time});
    }
}

void JitDump::read_lines(ByteReader record) {
    next_address_ = record.read<uint64_t>();
    next_.lines.clear();
    uint32_t file = 0;
    for (auto count = record.read<uint64_t>(); count > 0 && kept_bytes_ <= kLargest; count--) {
        const uint64_t offset = record.read<uint64_t>() - next_address_ - line_shift_;
        const auto [number, column] = record.read<std::array<uint32_t, 2>>();
        const std::string_view name = take_text(record);
        if (record.failed()) {
            break;
        }
        // That stands for the file of the line before.
        if (name != "\xff" || files_.empty()) {
            const auto [known, is_new] =
                file_numbers_.try_emplace(std::string(name), files_.size());
            files_.insert(files_.end(), is_new ? 1 : 0, known->first);
            kept_bytes_ += is_new ? kBytesForFunction + 2 * name.size() : 0;
            file = known->second;
        }
        if (offset <= UINT32_MAX) {
            next_.lines.push_back({static_cast<uint32_t>(offset), number, file});
            kept_bytes_ += sizeof(Line);
        }
    }
    std::ranges::stable_sort(next_.lines, {}, &Line::offset);
}

/// The entries come first, and then an index of them.
void JitDump::read_unwinding(ByteReader record) {
    const auto [size, index_size, mapped_size] = record.read<std::array<uint64_t, 3>>();
    next_.eh_frame = as_text(record.take(size - index_size));
    kept_bytes_ += next_.eh_frame.size();
}

std::optional<SymbolRanges::Found> JitDump::find(uint64_t address, Nanoseconds time,
                                                 JitMap::Answer& answer) {
    std::vector<SymbolRanges::Found> all = ranges_.covering(address);
    if (all.empty()) {
        answer.is_lasting = true;
        return std::nullopt;
    }
    const auto from = [this](const SymbolRanges::Found& found) {
        return placements_[found.tag].from;
    };
    if (!has_clock_) {
        answer.is_lasting = true;
        answer.is_ambiguous = std::ranges::any_of(
            all, [&](const auto& found) { return found.symbol.name != all.back().symbol.name; });
        return answer.is_ambiguous ? std::nullopt : std::optional(std::move(all.back()));
    }
    std::ranges::stable_sort(all, {}, from);
    auto found = std::ranges::upper_bound(all, time, {}, from);
    // If nothing was there yet, the runtime wrote its record after the code had begun to run.
    if (found != all.begin() && time < placements_[found[-1].tag].until) {
        --found;
    }
    if (found == all.end()) {
        return std::nullopt;
    }
    answer.is_lasting = found + 1 == all.end() && placements_[found->tag].until == UINT64_MAX;
    return std::move(*found);
}

JitMap::Answer JitDump::at(uint64_t address, Nanoseconds time) {
    JitMap::Answer answer{.version = version_};
    if (std::optional<SymbolRanges::Found> found = find(address, time, answer)) {
        const std::vector<Line>& lines = bodies_[placements_[found->tag].body].lines;
        if (!lines.empty()) {
            const auto after =
                std::ranges::upper_bound(lines, address - found->symbol.start, {}, &Line::offset);
            const Line& line = after == lines.begin() ? *after : after[-1];
            found->symbol.file = files_[line.file];
            found->symbol.line = line.number;
        }
        answer.symbol = std::move(found->symbol);
    }
    return answer;
}

std::optional<JitDump::Unwinding> JitDump::unwinding_at(uint64_t address, Nanoseconds time) {
    JitMap::Answer unused;
    const auto found = has_unwinding_ ? find(address, time, unused) : std::nullopt;
    if (!found) {
        return std::nullopt;
    }
    const Placement& placement = placements_[found->tag];
    return Unwinding{placement.body, placement.start, as_bytes(bodies_[placement.body].eh_frame)};
}

}  // namespace dcprof::symbols
