// SPDX-License-Identifier: GPL-2.0-or-later
// Putting a function's costs beside its source and its disassembly.
#include "tui/code_listing.h"

#include <fmt/format.h>

#include <set>

#include "analysis/annotation.h"
#include "base/text.h"
#include "report/listing.h"

namespace dcprof::tui {
namespace {

using analysis::CodeCost;
using analysis::FunctionId;
using analysis::SourceLine;

using CostsByOffset = std::map<Offset, CodeCost>;

constexpr uint64_t kLinesAround = 3;
/// Up to so many lines between two that have code are shown too.
constexpr uint64_t kLongestGap = 200;

/// An inlined function's heaviest host.
FunctionId heaviest_symbol(const analysis::FunctionCosts& costs) {
    return std::ranges::max_element(costs.offsets_by_symbol, {},
                                    [](const auto& entry) {
                                        analysis::Weight sum;
                                        for (const auto& [offset, cost] : entry.second) {
                                            sum += cost.total;
                                        }
                                        return sum;
                                    })
        ->first;
}

std::vector<CodeRow> list_instructions(analysis::Profile& profile, FunctionId function,
                                       FunctionId symbol, const CostsByOffset& costs,
                                       analysis::Syntax syntax) {
    analysis::ReportRow row = row_of_function(profile, symbol);
    const ImageInfo& image = profile.catalog()[row.image];
    for (const auto& entry : costs) {
        row.children.push_back({.address = image.address_of(entry.first)});
    }
    std::vector<CodeRow> rows;
    const Offset start = profile.functions()[symbol].start;
    for (const auto& instruction :
         annotate_code(profile, row, syntax, true, /*short_names=*/true)) {
        const Offset offset = start + (instruction.address - row.address);
        const std::vector<analysis::Place> places = profile.functions().places_in(symbol, offset);
        const auto own = std::ranges::find(places, function, &analysis::Place::function);
        rows.push_back({.id = instruction.address,
                        .text = instruction.text,
                        .innermost = {places.front().file, places.front().line}});
        if (own != places.end() && own->line != 0) {
            rows.back().line = {own->file, own->line};
        }
    }
    // A caller's address lies inside its call instruction.
    std::ranges::stable_sort(rows, {}, &CodeRow::id);
    for (const auto& [offset, cost] : costs) {
        CodeCost& sum =
            std::prev(std::ranges::upper_bound(rows, image.address_of(offset), {}, &CodeRow::id))
                ->cost;
        sum.self += cost.self;
        sum.own += cost.own;
        sum.total += cost.total;
        for (const auto& [callee, weight] : cost.callees) {
            sum.callees[callee] += weight;
        }
    }
    return rows;
}

std::string title_of(const std::string& path, const analysis::SourceText& text, Nanoseconds built) {
    return fmt::format("{}{}", base_name(path),
                       text.path.empty()           ? " (cannot be read; try --search-dirs)"
                       : text.is_newer_than(built) ? " (newer than the binary)"
                                                   : "");
}

}  // namespace

uint64_t id_of_line(const std::string& path, uint32_t line) {
    return hash_pair(std::hash<std::string_view>{}(base_name(path)), line);
}

void CodeListing::list_source(analysis::Functions& functions, FunctionId function,
                              const std::map<SourceLine, CodeCost>& costs,
                              const analysis::SourceSearch& search) {
    std::map<analysis::SourceFileId, std::set<uint32_t>> files;
    for (const auto& entry : costs) {
        files[entry.first.file].insert(entry.first.line);
    }
    for (const CodeRow& instruction : instructions) {
        files[instruction.line.file].insert(instruction.line.line);
    }
    files.erase(analysis::kNoSourceFile);

    for (const auto& [file, with_code] : files) {
        const std::string& path = functions[file];
        const analysis::SourceText text = read_source(path, search);
        titles[file] = title_of(path, text, functions.file_of(functions[function].image).modified);
        if (files.size() > 1) {
            source.push_back({.id = id_of_line(path, 0), .text = titles[file], .is_caption = true});
        }
        for (const uint32_t line :
             report::lines_around(text, with_code, kLinesAround, kLongestGap)) {
            const auto cost = costs.find({file, line});
            if (line <= text.lines.size() || cost != costs.end()) {
                source.push_back({id_of_line(path, line),
                                  {file, line},
                                  report::line_without_tabs(text, line),
                                  cost == costs.end() ? CodeCost{} : cost->second});
            }
        }
    }
    if (const auto rest = costs.find({}); rest != costs.end() && !source.empty()) {
        source.push_back({.text = "(code without a line)", .cost = rest->second});
    }
}

CodeListing::CodeListing(const Slice& slice, FunctionId function, bool inline_frames,
                         const Settings& settings) {
    analysis::Profile& profile = slice.profile();
    const analysis::FunctionCosts costs =
        costs_within(profile, slice.column(), function, inline_frames);
    whole = costs.whole;
    if (costs.offsets_by_symbol.empty()) {
        return;
    }
    symbol = heaviest_symbol(costs);
    instructions = list_instructions(profile, function, symbol, costs.offsets_by_symbol.at(symbol),
                                     settings.syntax);
    list_source(profile.functions(), function, costs.lines, settings.source_search);
    // As for an interpreter's functions: addresses alone add nothing to lines.
    if (!source.empty() &&
        std::ranges::all_of(instructions, [](const CodeRow& row) { return row.text.empty(); })) {
        instructions.clear();
    }
}

}  // namespace dcprof::tui
