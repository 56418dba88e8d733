// SPDX-License-Identifier: GPL-2.0-or-later
// Parses the lines of a JIT map, and chooses among those that cover an address.
#include "symbols/jit_map.h"

#include <algorithm>

#include "base/text.h"

namespace dcprof::symbols {
namespace {

constexpr size_t kLongestJitLine = 16 * kKiB;
constexpr size_t kMostMapVersions = 3;

std::optional<uint64_t> take_hex(std::string_view& line) {
    std::string_view word = line.substr(0, line.find_first_of(" \t"));
    line = trim(line.substr(word.size()));
    if (word.starts_with("0x") || word.starts_with("0X")) {
        word.remove_prefix(2);
    }
    return parse_unsigned(word, 16);
}

}  // namespace

void JitMap::add_line(std::string_view line) {
    line = trim(line);
    const std::optional<uint64_t> start = take_hex(line);
    const std::optional<uint64_t> size = take_hex(line);
    if (start && size && !line.empty()) {
        is_snapshot_ = is_snapshot_ || line == "Interpreter";  // HotSpot always lists it.
        Version& version = versions_.back();
        version.functions.add(*start, *size, line,
                              static_cast<uint32_t>(version.windows.size() - 1));
    }
}

void JitMap::append(std::string_view text, Nanoseconds after, Nanoseconds before) {
    std::vector<Window>& windows = versions_.back().windows;
    if (windows.empty() || windows.back().before != before) {
        windows.push_back({after, before});
    }
    while (!text.empty()) {
        const std::string_view part = text.substr(0, text.find('\n'));
        unfinished_.append(part.substr(0, kLongestJitLine - unfinished_.size()));
        if (part.size() == text.size()) {
            return;
        }
        add_line(unfinished_);
        unfinished_.clear();
        text.remove_prefix(part.size() + 1);
    }
}

void JitMap::restart(Nanoseconds after, Nanoseconds before) {
    unfinished_.clear();
    versions_.push_back({.began = {after, before}});
    if (versions_.size() > kMostMapVersions) {
        versions_.pop_front();
        dropped_++;
    }
}

JitMap::Answer JitMap::at(uint64_t address, Nanoseconds time) {
    // The last version that was surely there.
    size_t index = versions_.size() - 1;
    while (index > 0 && time < versions_[index].began.before) {
        index--;
    }
    if (time < versions_[index].began.before) {
        return {.is_ambiguous = true};
    }
    Answer answer = versions_[index].at(address, time);
    // The next one has a say if it may have been there, or is the first to list the code.
    if (index + 1 < versions_.size()) {
        Version& next = versions_[index + 1];
        const Answer later = next.at(address, time);
        if (!answer.symbol && !answer.is_ambiguous) {
            answer = later;
        } else if ((is_snapshot_ || time > next.began.after) &&
                   (later.is_ambiguous ||
                    (answer.symbol && later.symbol && answer.symbol->name != later.symbol->name))) {
            answer = {.is_ambiguous = true};
        }
        answer.is_lasting = false;
    }
    answer.version = dropped_ + static_cast<uint32_t>(index);
    return answer;
}

JitMap::Answer JitMap::Version::at(uint64_t address, Nanoseconds time) {
    std::vector<SymbolRanges::Found> all = functions.covering(address);
    if (all.empty()) {
        return {.is_lasting = true};
    }
    const auto window = [&](const SymbolRanges::Found& found) { return windows[found.tag]; };
    // The candidates are the last line that was surely there, and those that may have been. If
    // there are none, the runtime wrote its line after the code had begun to run.
    auto first =
        std::ranges::find_if(all, [&](auto& found) { return window(found).before > time; });
    const bool is_lasting = first == all.end();
    const Nanoseconds latest = first == all.begin() ? std::max(time, window(*first).after) : time;
    const auto last =
        std::find_if(first, all.end(), [&](auto& found) { return window(found).after > latest; });
    first -= first == all.begin() ? 0 : 1;
    if (std::any_of(first, last,
                    [&](auto& found) { return found.symbol.name != first->symbol.name; })) {
        return {.is_ambiguous = true};
    }
    return {std::move(first->symbol), false, is_lasting};
}

}  // namespace dcprof::symbols
