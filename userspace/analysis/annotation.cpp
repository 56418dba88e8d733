// SPDX-License-Identifier: GPL-2.0-or-later
// Dealing a function's samples out to lines and instructions.
#include "analysis/annotation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analysis/short_name.h"

namespace dcprof::analysis {
namespace {

std::string describe_target(Profile& profile, ImageId image, uint64_t address, bool short_names) {
    const std::optional<Offset> offset = profile.catalog()[image].offset_of(address);
    const FunctionId id = offset ? profile.functions().at(image, *offset) : kNoFunction;
    if (id == kNoFunction) {
        return "";
    }
    const Function& target = profile.functions()[id];
    const std::string name = short_names ? short_name(target.name) : target.name;
    return *offset == target.start ? fmt::format(" <{}>", name)
                                   : fmt::format(" <{}+{:#x}>", name, *offset - target.start);
}

}  // namespace

std::vector<ReportRow> sampled_functions(Profile& profile, const Columns& columns, bool inlined,
                                         bool own_code) {
    const std::array levels = {
        Grouping{.image = true, .symbol = true},
        Grouping{.line = true, .address = true, .inlined = inlined, .own_code = own_code}};
    std::vector<ReportRow> rows = make_rows(profile, columns, levels);
    add_first_lines(profile, rows);
    for (ReportRow& row : rows) {
        std::ranges::sort(row.children, {}, &ReportRow::address);
    }
    return rows;
}

std::vector<AnnotatedFile> annotate_files(Profile& profile, std::span<const ReportRow> functions) {
    std::map<SourceFileId, AnnotatedFile> by_id;
    for (const ReportRow& function : functions) {
        const Nanoseconds built = profile.functions().file_of(function.image).modified;
        const auto file_at = [&](const Place& place) -> AnnotatedFile& {
            const SourceFileId id = place.line == 0 ? kNoSourceFile : place.file;
            AnnotatedFile& file = by_id[id];
            file.file = id;
            file.built = file.built == 0 || (built != 0 && built < file.built) ? built : file.built;
            return file;
        };
        if (function.place.line != 0) {
            file_at(function.place).functions.emplace(function.place.line, &function);
        }
        for (const ReportRow& sampled : function.children) {
            AnnotatedFile& file = file_at(sampled.place);
            file.total += sampled.cells;
            file.lines[sampled.place.line] += sampled.cells;
        }
    }
    std::vector<AnnotatedFile> files;
    files.reserve(by_id.size());
    for (auto& entry : by_id) {
        files.push_back(std::move(entry.second));
    }
    std::ranges::stable_sort(
        files, [](const AnnotatedFile& a, const AnnotatedFile& b) { return a.total > b.total; });
    return files;
}

std::vector<Instruction> annotate_code(Profile& profile, const ReportRow& function, Syntax syntax,
                                       bool inlined, bool short_names) {
    constexpr uint64_t kLongestInstruction = 15;
    Functions& functions = profile.functions();
    const Function& symbol = functions[function.place.function];
    const ImageInfo& image = profile.catalog()[function.image];
    const Architecture architecture = functions.file_of(function.image).architecture;
    const auto code_at = [&](std::optional<Offset> offset, uint64_t size) {
        return can_disassemble(architecture) && offset
                   ? functions.code(function.image, *offset, size)
                   : Bytes{};
    };
    const auto decode = [&](Bytes code, Instruction& instruction) {
        const Decoded decoded = disassemble(architecture, syntax, code, instruction.address);
        instruction.text = decoded.text;
        // A module's calls are not yet relocated in its file, so they lead nowhere.
        if (decoded.target && image.kind != ImageKind::kernel_module) {
            instruction.text +=
                describe_target(profile, function.image, *decoded.target, short_names);
        }
        return decoded.length;
    };

    std::vector<Instruction> listing;
    const Bytes code = code_at(symbol.start, symbol.size);
    for (size_t done = 0; done < code.size();) {
        const std::vector<Place> places =
            functions.places_in(function.place.function, symbol.start + done);
        listing.push_back({function.address + done, "", inlined ? places.front() : places.back()});
        done += decode(code.subspan(done), listing.back());
    }
    const size_t in_symbol = listing.size();
    for (const ReportRow& sampled : function.children) {
        if (sampled.address - function.address < code.size()) {
            // The kernel patches its code, so a sample may lie inside an instruction.
            const auto after = std::ranges::upper_bound(
                std::span(listing).first(in_symbol), sampled.address - function.address, {},
                [&](const Instruction& one) { return one.address - function.address; });
            std::prev(after)->cells += sampled.cells;
            continue;
        }
        listing.push_back({sampled.address, "", sampled.place, sampled.cells});
        if (const Bytes lone = code_at(image.offset_of(sampled.address), kLongestInstruction);
            !lone.empty()) {
            decode(lone, listing.back());
        }
    }
    return listing;
}

}  // namespace dcprof::analysis
