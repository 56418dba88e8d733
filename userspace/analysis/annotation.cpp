// SPDX-License-Identifier: GPL-2.0-or-later
// Dealing a function's samples out to lines and instructions.
#include "analysis/annotation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace dcprof::analysis {
namespace {

class CodeLister {
public:
    CodeLister(Profile& profile, const ReportRow& row, Syntax syntax, bool inlined)
        : functions_(profile.functions()),
          row_(row),
          function_(functions_[row.place.function]),
          image_(profile.catalog()[row.image]),
          disassembler_(Disassembler::make(functions_.file_of(row.image).architecture, syntax)),
          inlined_(inlined) {}

    std::vector<Instruction> list() {
        std::vector<Instruction> listing;
        const Bytes code = code_at(function_.start, function_.size);
        for (size_t done = 0; done < code.size();) {
            Instruction& next = listing.emplace_back(Instruction{row_.address + done});
            const std::vector<Place> places =
                functions_.places_in(row_.place.function, function_.start + done);
            next.place = inlined_ ? places.front() : places.back();
            done += decode(code.subspan(done), next);
        }
        const std::span<Instruction> whole(listing);
        std::vector<Instruction> strays;
        for (const ReportRow& sampled : row_.children) {
            if (sampled.address - row_.address < code.size()) {
                // The kernel patches its code, so a sample may lie inside an instruction.
                const auto after = std::ranges::upper_bound(
                    whole, sampled.address - row_.address, {},
                    [&](const Instruction& one) { return one.address - row_.address; });
                std::prev(after)->cells += sampled.cells;
            } else {
                strays.push_back(lone_instruction(sampled));
            }
        }
        listing.insert(listing.end(), strays.begin(), strays.end());
        return listing;
    }

private:
    Bytes code_at(Offset offset, uint64_t size) {
        return disassembler_ ? functions_.code(row_.image, offset, size) : Bytes{};
    }

    Instruction lone_instruction(const ReportRow& sampled) {
        constexpr uint64_t kLongestInstruction = 15;
        Instruction instruction{sampled.address, "", sampled.place, sampled.cells};
        if (const std::optional<Offset> offset = image_.offset_of(sampled.address)) {
            if (const Bytes code = code_at(*offset, kLongestInstruction); !code.empty()) {
                decode(code, instruction);
            }
        }
        return instruction;
    }

    /// Returns its length.
    size_t decode(Bytes code, Instruction& instruction) {
        const Decoded decoded = disassembler_->decode(code, instruction.address);
        instruction.text = decoded.text;
        // A module's calls are not yet relocated in its file, so they lead nowhere.
        if (decoded.target && image_.kind != ImageKind::kernel_module) {
            instruction.text += describe_target(*decoded.target);
        }
        return decoded.length;
    }

    std::string describe_target(uint64_t address) {
        const std::optional<Offset> offset = image_.offset_of(address);
        const FunctionId id = offset ? functions_.at(row_.image, *offset) : kNoFunction;
        if (id == kNoFunction) {
            return "";
        }
        const Function& target = functions_[id];
        return *offset == target.start
                   ? fmt::format(" <{}>", target.name)
                   : fmt::format(" <{}+{:#x}>", target.name, *offset - target.start);
    }

    Functions& functions_;
    const ReportRow& row_;
    const Function& function_;
    const ImageInfo& image_;
    std::unique_ptr<Disassembler> disassembler_;
    bool inlined_;
};

}  // namespace

std::vector<ReportRow> sampled_functions(Profile& profile, const Columns& columns, bool inlined) {
    const std::array levels = {Grouping{.image = true, .symbol = true},
                               Grouping{.line = true, .address = true, .inlined = inlined}};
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
                                       bool inlined) {
    return CodeLister(profile, function, syntax, inlined).list();
}

}  // namespace dcprof::analysis
