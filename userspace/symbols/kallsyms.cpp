// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel takes a tenth of a second to print its symbols, so their table is cached. It is:
// the marks, the number of functions, each one's distance and the place of its name, the names.
#include "symbols/kallsyms.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace dcprof::symbols {
namespace {

constexpr std::array<std::string_view, 6> kTextMarks = {"_text",  "_stext",     "_etext",
                                                        "_edata", "_sinittext", "_einittext"};
constexpr size_t kStartMark = 1;
constexpr size_t kEndMark = 2;
constexpr size_t kInitStartMark = 4;
constexpr size_t kInitEndMark = 5;
constexpr const char* kTextEntry = "kallsyms-2";

struct TextHeader {
    std::array<uint64_t, kTextMarks.size()> marks;
    uint64_t count;
};

struct TextEntry {
    uint32_t distance;
    uint32_t name;
};

/// Until `visit` returns false.
template <typename Visit>
void for_each_kallsyms_line(const std::string& path, size_t chunk, Visit visit) {
    const Fd file = open_regular_file(path);
    std::string text;
    for (bool more = static_cast<bool>(file); more && text.size() < chunk;) {
        const size_t kept = text.size();
        text.resize(kept + chunk);
        const ssize_t count =
            read_fully(file.get(), std::as_writable_bytes(std::span(text)).subspan(kept));
        more = count > 0;
        text.resize(kept + static_cast<size_t>(std::max<ssize_t>(count, 0)));
        size_t start = 0;
        for (size_t end; more && (end = text.find('\n', start)) != std::string::npos;
             start = end + 1) {
            more = visit(std::string_view(text).substr(start, end - start));
        }
        text.erase(0, start);
    }
}

}  // namespace

KallsymsLine KallsymsLine::parse(std::string_view line) {
    const size_t space = line.find(' ');
    if (space == std::string_view::npos || line.size() < space + 4) {
        return {};
    }
    const char type = line[space + 1];
    const std::string_view rest = line.substr(space + 3);
    const std::string_view name = rest.substr(0, rest.find('\t'));
    // ARM's $x and $d mark where code and data begin.
    return {parse_unsigned(line.substr(0, space), 16).value_or(0),
            std::string_view("tTwW").find(type) != std::string_view::npos &&
                !name.starts_with('$') && !name.starts_with(".L"),
            name, rest.substr(std::min(name.size() + 1, rest.size()))};
}

uint64_t Kallsyms::text_start(const std::string& path) {
    uint64_t start = 0;
    for_each_kallsyms_line(path, 2 * kKiB, [&](std::string_view text) {
        const KallsymsLine line = KallsymsLine::parse(text);
        start = line.name == "_stext" ? line.address : 0;
        return line.name != "_stext";
    });
    return start;
}

Kallsyms Kallsyms::read(const std::string& path) {
    const uint64_t start = text_start(path);
    if (start == 0) {
        return {};
    }
    Kallsyms result;
    TextHeader header{};
    std::vector<TextEntry> entries;
    std::string names;
    for_each_kallsyms_line(path, 64 * kKiB, [&](std::string_view text) {
        const KallsymsLine line = KallsymsLine::parse(text);
        const uint64_t distance = line.address - start;
        if (!line.owner.empty()) {
            result.owned_lines.append(text).push_back('\n');
        } else if (const auto* mark = std::ranges::find(kTextMarks, line.name);
                   mark != kTextMarks.end()) {
            header.marks.at(mark - kTextMarks.begin()) = distance;
        } else if (line.is_code && distance <= UINT32_MAX && names.size() < UINT32_MAX) {
            entries.push_back(
                {static_cast<uint32_t>(distance), static_cast<uint32_t>(names.size())});
            names.append(line.name).push_back('\0');
        }
        return true;
    });
    if (!std::ranges::is_sorted(entries, {}, &TextEntry::distance)) {
        std::ranges::stable_sort(entries, {}, &TextEntry::distance);
    }
    header.count = entries.size();
    if (header.marks[kEndMark] != 0) {
        std::string& table = result.text.own_;
        table.reserve(sizeof header + entries.size() * sizeof(TextEntry) + names.size());
        table.append(as_text(std::as_bytes(std::span(&header, 1))));
        table.append(as_text(std::as_bytes(std::span(entries)))).append(names);
    }
    return result;
}

KernelText KernelText::cached(images::FileStore& store, const std::string& build_id) {
    KernelText text;
    if (images::FileStore::is_build_id(build_id)) {
        text.blob_ = store.load_blob(build_id, kTextEntry);
    }
    return text;
}

void KernelText::cache(images::FileStore& store, const std::string& build_id) const {
    if (*this && images::FileStore::is_build_id(build_id)) {
        store.store_blob(build_id, kTextEntry, bytes());
    }
}

std::optional<uint64_t> KernelText::mark(std::string_view name) const {
    const size_t index = std::ranges::find(kTextMarks, name) - kTextMarks.begin();
    const auto header = ByteReader(bytes()).read<TextHeader>();
    return index < kTextMarks.size()
               ? std::optional(header.marks.at(index) - header.marks[kStartMark])
               : std::nullopt;
}

bool KernelText::is_init_text(uint64_t distance) const {
    const auto header = ByteReader(bytes()).read<TextHeader>();
    return distance >= header.marks[kInitStartMark] && distance < header.marks[kInitEndMark];
}

std::optional<Symbol> KernelText::at(uint64_t distance) const {
    ByteReader table(bytes());
    const auto header = table.read<TextHeader>();
    const Bytes stored = table.take(header.count * sizeof(TextEntry));
    const std::span entries(reinterpret_cast<const TextEntry*>(stored.data()),
                            stored.size() / sizeof(TextEntry));
    // Of several names for one function this takes the last, as perf does.
    const auto next = std::ranges::upper_bound(entries, distance, {}, &TextEntry::distance);
    uint64_t end = header.marks[is_init_text(distance) ? kInitEndMark : kEndMark];
    if (next == entries.begin() || distance >= end) {
        return std::nullopt;
    }
    end = next == entries.end() ? end : std::min<uint64_t>(end, next->distance);
    return Symbol{std::string(text_at(table.rest(), next[-1].name)), next[-1].distance,
                  end - next[-1].distance};
}

std::string running_kernel_build_id() {
    return binary::build_id_in_notes(as_bytes(read_text_file("/sys/kernel/notes").value_or("")));
}

}  // namespace dcprof::symbols
