// SPDX-License-Identifier: GPL-2.0-or-later
// The layouts are those of pcHeader, _func, inlinedCall and moduledata in Go's package runtime.
#include "runtime/go/table.h"

#include <algorithm>
#include <array>

namespace dcprof::go {
namespace {

using namespace std::string_view_literals;

constexpr uint32_t kGo118 = 0xfffffff0;
constexpr uint32_t kGo120 = 0xfffffff1;

// In a function's record.
constexpr size_t kName = 4;
constexpr size_t kFrameSizes = 16;
constexpr size_t kFiles = 20;
constexpr size_t kLines = 24;
constexpr size_t kValueTableCount = 28;
constexpr size_t kUnit = 32;
/// Where a word of four bytes is: an id, flags, nothing and a count. Go 1.20 has a line before it.
constexpr size_t kBytes = 36;
constexpr size_t kInlineIndexes = 2;  // Among the tables of values.
constexpr size_t kInlinedCalls = 3;   // Among the data.

// In the record of the module, in words. Go 1.20 has two more before the last.
constexpr size_t kEndOfFunctions = 21;
constexpr size_t kText = 22;
constexpr size_t kFunctionData = 38;
/// Where Go 1.27 has it, and after it the end of the table. Older versions have counts there.
constexpr size_t kLaterFunctionData = 43;

Bytes from(Bytes bytes, uint64_t offset) {
    return bytes.subspan(std::min<uint64_t>(offset, bytes.size()));
}

uint32_t word_at(Bytes bytes, uint64_t offset) {
    return ByteReader(from(bytes, offset)).read<uint32_t>();
}

bool is_go(const binary::ElfFile& file) {
    return std::ranges::any_of(file.sections(), [](const binary::Section& section) {
        return section.name == ".go.buildinfo" || section.name.ends_with(".gopclntab") ||
               (section.type == SHT_NOTE &&
                as_text(section.bytes.first(std::min<size_t>(section.bytes.size(), kKiB)))
                        .find("\4\0\0\0Go\0\0"sv) != std::string::npos);
    });
}

/// Calls `visit` with the place and the value of each pointer that the dynamic linker fills in,
/// until it returns true.
template <typename Visit>
void for_each_relocation(const binary::ElfFile& file, Visit visit) {
    for (const binary::Section& section : file.sections()) {
        ByteReader entries(section.type == SHT_RELA && file.is_64_bit() ? section.bytes : Bytes{});
        while (entries.remaining() >= sizeof(Elf64_Rela)) {
            const auto entry = entries.read<Elf64_Rela>();
            if (ELF64_R_SYM(entry.r_info) == 0 &&
                visit(entry.r_offset, static_cast<uint64_t>(entry.r_addend))) {
                return;
            }
        }
    }
}

}  // namespace

// An external linker may put the table among other data, so it is found by its first bytes.
std::optional<Table> Table::of(const binary::ElfFile& file) {
    constexpr int kMostTries = 16;
    if (!is_go(file)) {
        return std::nullopt;
    }
    int tries = 0;
    for (const std::string_view ending : {".gopclntab", ".data.rel.ro", ".data", ".text"}) {
        for (const binary::Section& section : file.sections()) {
            const std::string_view text =
                section.name.ends_with(ending) ? as_text(section.bytes) : "";
            for (size_t at = 1; (at = text.find("\xff\xff\xff\0\0"sv, at)) != text.npos; at++) {
                const uint32_t version = word_at(section.bytes, at - 1);
                Table table(file);
                if ((version == kGo118 || version == kGo120) && (at - 1) % 4 == 0 &&
                    tries++ < kMostTries &&
                    table.read(section.bytes.subspan(at - 1), section.address + at - 1)) {
                    return table;
                }
            }
        }
    }
    return std::nullopt;
}

bool Table::read(Bytes table, uint64_t address) {
    ByteReader header(table);
    has_start_lines_ = header.read<uint32_t>() == kGo120;
    const auto sizes = header.read<std::array<uint8_t, 4>>();
    instruction_size_ = sizes[2];
    word_size_ = sizes[3];
    // Two counts, the start of the text before Go 1.26, and the offsets of five parts.
    std::array<uint64_t, 8> words{};
    for (uint64_t& word : words) {
        word = word_size_ == 8 ? header.read<uint64_t>() : header.read<uint32_t>();
    }
    count_ = words[0];
    names_ = from(table, words[3]);
    files_of_units_ = from(table, words[4]);
    file_names_ = from(table, words[5]);
    values_ = from(table, words[6]);
    functions_ = from(table, words[7]);
    if (word_size_ != (file_->is_64_bit() ? 8 : 4) || instruction_size_ == 0 ||
        count_ - 1 >= functions_.size() / 8) {
        return false;
    }
    const std::optional<uint64_t> module = find_module(address, address + words[3]);
    const auto of_module = [&](size_t word) { return pointer_at(*module + word * word_size_); };
    if (!module) {
        return false;
    }
    text_ = of_module(kText);
    start_ = text_ + word_at(functions_, 0);
    end_ = text_ + word_at(functions_, 8 * count_);
    const uint64_t later = has_start_lines_ ? of_module(kLaterFunctionData) : 0;
    function_data_ = file_->bytes_from(address < later && later < of_module(kLaterFunctionData + 1)
                                           ? later
                                           : of_module(kFunctionData + (has_start_lines_ ? 2 : 0)));
    // They differ if a linker has put code of its own between Go's, which shifts what follows.
    return start_ < end_ && end_ == of_module(kEndOfFunctions);
}

/// The module's record begins with pointers to the table and to its names.
std::optional<uint64_t> Table::find_module(uint64_t table, uint64_t names) const {
    std::string start(as_text(std::as_bytes(std::span(&table, 1))).substr(0, word_size_));
    start += as_text(std::as_bytes(std::span(&names, 1))).substr(0, word_size_);
    for (const binary::Section& section : file_->sections()) {
        if (section.name == ".go.module" || section.name == ".noptrdata" ||
            section.name == ".data" || section.name == ".data.rel.ro") {
            if (const size_t at = as_text(section.bytes).find(start); at != std::string::npos) {
                return section.address + at;
            }
        }
    }
    std::optional<uint64_t> module;
    int tries = 0;
    for_each_relocation(*file_, [&](uint64_t place, uint64_t value) {
        if (value == table && tries++ < 4 && pointer_at(place + word_size_) == names) {
            module = place;
        }
        return module.has_value();
    });
    return module;
}

uint64_t Table::pointer_at(uint64_t address) const {
    ByteReader word(file_->bytes_from(address));
    uint64_t found = word_size_ == 8 ? word.read<uint64_t>() : word.read<uint32_t>();
    if (found == 0) {
        for_each_relocation(*file_, [&](uint64_t place, uint64_t value) {
            found = place == address ? value : 0;
            return place == address;
        });
    }
    return found;
}

std::optional<Table::Function> Table::function_at(uint64_t address) const {
    if (address < start_ || address >= end_) {
        return std::nullopt;
    }
    size_t low = 0;
    for (size_t high = count_; low + 1 < high;) {
        const size_t middle = (low + high) / 2;
        (text_ + word_at(functions_, 8 * middle) <= address ? low : high) = middle;
    }
    Function function{.start = text_ + word_at(functions_, 8 * low),
                      .end = text_ + word_at(functions_, 8 * low + 8),
                      .record = from(functions_, word_at(functions_, 8 * low + 4))};
    function.name = text_at(names_, word_at(function.record, kName));
    const uint32_t flags = field(function, kBytes) >> 8;
    function.is_root = (flags & 1) != 0;
    function.switches_stacks = (flags & 2) != 0;
    return function;
}

uint32_t Table::field(const Function& function, size_t offset) const {
    return word_at(function.record, offset + (has_start_lines_ && offset >= kBytes ? 4 : 0));
}

/// A table of values has pairs of a change of the value, from -1, and a count of instructions.
/// `visit` returns whether to go on.
template <typename Visit>
void Table::for_each_span(const Function& function, uint32_t offset, Visit visit) const {
    ByteReader pairs(offset != 0 ? from(values_, offset) : Bytes{});
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function.start; end < function.end;) {
        const auto change = static_cast<uint32_t>(pairs.varint());
        const uint64_t size = static_cast<uint32_t>(pairs.varint()) * instruction_size_;
        if (pairs.failed() || (change == 0 && end != function.start)) {
            return;
        }
        value += -(change & 1) ^ (change >> 1);
        end = std::min(end + size, function.end);
        if (size != 0 && !visit(Span{end, static_cast<int32_t>(value)})) {
            return;
        }
    }
}

int32_t Table::value_at(const Function& function, uint32_t offset, uint64_t address) const {
    int32_t value = -1;
    for_each_span(function, offset, [&](const Span& span) {
        value = address < span.end ? span.value : -1;
        return address >= span.end;
    });
    return value;
}

std::vector<Table::Span> Table::frame_sizes(const Function& function) const {
    std::vector<Span> spans;
    for_each_span(function, field(function, kFrameSizes), [&](const Span& span) {
        spans.push_back(span);
        return true;
    });
    return spans;
}

Bytes Table::inlined_calls(const Function& function) const {
    const size_t tables = field(function, kValueTableCount);
    const bool has_calls = tables > kInlineIndexes && field(function, kBytes) >> 24 > kInlinedCalls;
    return has_calls
               ? from(function_data_, field(function, kBytes + 4 * (1 + tables + kInlinedCalls)))
               : Bytes{};
}

// Each inlined call names an instruction whose line, and inlined call, are those of its caller.
std::vector<Table::Source> Table::source_at(uint64_t address) const {
    constexpr size_t kDeepestInlining = 256;
    const std::optional<Function> function = function_at(address);
    if (!function || field(*function, kLines) == 0) {
        return {};
    }
    const Bytes calls = inlined_calls(*function);
    const uint32_t indexes =
        calls.empty() ? 0 : field(*function, kBytes + 4 * (1 + kInlineIndexes));
    std::vector<Source> sources;
    while (sources.size() < kDeepestInlining) {
        const int32_t file = value_at(*function, field(*function, kFiles), address);
        const int32_t line = value_at(*function, field(*function, kLines), address);
        if (file < 0 || line < 0) {
            break;
        }
        const uint64_t in_units = 4 * (uint64_t{field(*function, kUnit)} + file);
        sources.push_back({function->name, text_at(file_names_, word_at(files_of_units_, in_units)),
                           static_cast<uint32_t>(line)});
        const int32_t index = value_at(*function, indexes, address);
        if (index < 0) {
            return sources;
        }
        const uint64_t call =
            has_start_lines_ ? uint64_t{16} * index + 4 : uint64_t{20} * index + 12;
        const uint32_t name = word_at(calls, call);
        if (name == 0 || name >= names_.size() || names_[name - 1] != std::byte{0}) {
            break;
        }
        sources.back().function = text_at(names_, name);
        address = function->start + word_at(calls, call + 4);
    }
    return {};
}

}  // namespace dcprof::go
