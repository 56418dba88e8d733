// SPDX-License-Identifier: GPL-2.0-or-later
// Laying out annotated source and disassembly.
#include "report/listing.h"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/short_name.h"
#include "base/text.h"
#include "report/record.h"

namespace dcprof::report {
namespace {

using analysis::AnnotatedFile;
using analysis::Cells;
using analysis::Instruction;
using analysis::ReportRow;
using analysis::SourceFileId;
using analysis::SourceText;

/// Printable, but with its tabs.
std::string printable_code(std::string_view line) {
    std::string shown;
    for (size_t tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t')) {
        shown += printable(line.substr(0, tab)) + '\t';
        line.remove_prefix(tab + 1);
    }
    return shown + printable(line);
}

/// Printable, and unable to end the comment that it stands in.
std::string comment(std::string_view text) {
    std::string shown = printable(text);
    for (size_t at = shown.find("*/"); at != std::string::npos; at = shown.find("*/", at)) {
        shown.insert(at + 1, " ");
    }
    return shown;
}

std::string_view line_in(const SourceText& source, uint32_t line) {
    return line - 1 < source.lines.size() ? source.lines[line - 1] : std::string_view();
}

}  // namespace

std::vector<uint32_t> lines_around(const SourceText& source, const std::set<uint32_t>& marked,
                                   uint64_t reach, uint64_t longest_gap) {
    std::vector<uint32_t> shown;
    uint64_t next = 1;
    uint64_t previous = 0;
    for (const uint64_t line : marked) {
        if (previous == 0 || line - previous > longest_gap) {
            next = std::max(next, line - std::min(line, reach));
        }
        for (; next <= std::min<uint64_t>(line + reach, source.lines.size()); ++next) {
            shown.push_back(static_cast<uint32_t>(next));
        }
        if (line > source.lines.size()) {
            shown.push_back(static_cast<uint32_t>(line));
        }
        previous = line;
    }
    return shown;
}

std::string line_without_tabs(const SourceText& source, uint32_t line) {
    constexpr size_t kTabWidth = 4;
    const std::string_view whole = line_in(source, line);
    std::string text;
    for (const char next : whole.substr(0, whole.find_last_not_of("\r \t") + 1)) {
        text.append(next == '\t' ? kTabWidth - text.size() % kTabWidth : 1,
                    next == '\t' ? ' ' : next);
    }
    return text;
}

Listing::Listing(analysis::Profile& profile, analysis::Columns columns,
                 const ListingRequest& request, Notices& notices)
    : profile_(profile), request_(request) {
    section_.totals = analysis::totals_of(columns);
    section_.columns = std::move(columns);
    section_.rows =
        sampled_functions(profile, section_.columns, request.inlined, request.shows_hot_parts());
    const auto is_too_small = [&](const Cells& cells) {
        return cells.highest_percent(section_.totals) < request.threshold;
    };
    // In a flat profile, the hottest is shown though it is below the usual threshold.
    const Cells hottest =
        request.shows_hot_parts() && !section_.rows.empty() ? section_.rows[0].cells : Cells();
    if (request.assembly) {
        std::erase_if(section_.rows, [&](const ReportRow& row) {
            return (is_too_small(row.cells) && (hottest.empty() || row.cells < hottest)) ||
                   !is_selected(row.place.file);
        });
    }
    files_ = annotate_files(profile, section_.rows);
    std::erase_if(files_, [&](const AnnotatedFile& file) {
        return !request.source || file.file == analysis::kNoSourceFile || !is_selected(file.file) ||
               (!request.assembly && !request.shows_hot_parts() && is_too_small(file.total));
    });
    read_sources(notices);
}

bool Listing::is_selected(SourceFileId file) const {
    return request_.files.accept([&](const std::string& pattern) {
        return analysis::matches_path(pattern, profile_.functions()[file]);
    });
}

const SourceText& Listing::text_of(SourceFileId file) {
    const auto [entry, is_new] = texts_.try_emplace(file);
    if (is_new && file != analysis::kNoSourceFile) {
        entry->second = read_source(profile_.functions()[file], request_.search);
    }
    return entry->second;
}

void Listing::read_sources(Notices& notices) {
    constexpr size_t kFewFiles = 3;
    size_t missing = 0;
    for (const AnnotatedFile& file : files_) {
        if (request_.shows_hot_parts() && &file != files_.data() &&
            file.total.highest_percent(section_.totals) < request_.threshold) {
            continue;
        }
        const SourceText& source = text_of(file.file);
        if (source.is_newer_than(file.built)) {
            notices.warning(fmt::format(
                "{} is newer than the binary that ran, so its lines may not match", source.path));
        } else if (source.path.empty() && (++missing <= kFewFiles || request_.style.every_image)) {
            notices.warning(fmt::format("cannot read {}: {}; give its folder with --search-dirs",
                                        profile_.functions()[file.file], source.problem));
        }
    }
    if (missing > kFewFiles && !request_.style.every_image) {
        notices.warning(fmt::format("{} more source files cannot be read; --verbose all lists them",
                                    missing - kFewFiles));
    }
}

bool Listing::has_source() {
    return std::ranges::any_of(
        files_, [&](const AnnotatedFile& file) { return !text_of(file.file).path.empty(); });
}

std::string Listing::figures(const Cells& cells) const {
    TextLine line(request_.style);
    for (size_t column = 0; column < section_.columns.size(); ++column) {
        const double share = percent(cells[column], section_.totals[column]);
        if (request_.style.columns == 0) {
            line.field(fmt::format("{:>6}", cells[column].samples)).share(share, 0);
            continue;
        }
        const Event& event = profile_.catalog()[section_.columns[column].event];
        line.field(fmt::format("{:>6.2f}%", share), 0, colour_of_share(share));
        line.field(fmt::format("{:>9}", format_weight(event, cells[column])));
    }
    return line.text() + ' ';
}

std::string Listing::margin(const Cells& cells) const {
    const size_t width = request_.style.columns == 0 ? 15 : 18;
    return cells.empty() ? std::string(width * section_.columns.size(), ' ') : figures(cells);
}

void Listing::write_heading(const analysis::Trust& trust, Output& out) const {
    if (request_.style.columns != 0) {
        report::write_lines(heading_lines(profile_, {&section_, 1}, trust, request_.style),
                            request_.style, out);
        return;
    }
    out.write("/*\n");
    for (const analysis::TrustLine& line :
         heading_lines(profile_, {&section_, 1}, trust, request_.style)) {
        out.print(" * {}\n", comment(line.text));
    }
    out.write(" */\n");
}

void Listing::write_total(const AnnotatedFile& file, Output& out) {
    out.print("/*\n * Total samples for file : \"{}\"\n *\n * {}\n",
              comment(profile_.functions()[file.file]), figures(file.total));
    if (text_of(file.file).is_newer_than(file.built)) {
        out.write(" * This file is newer than the binary that ran.\n");
    }
    out.write(" */\n");
}

void Listing::write_lines(const AnnotatedFile& file, Output& out) {
    const SourceText& source = text_of(file.file);
    std::set<uint32_t> marked;
    for (const auto& entry : file.lines) {
        marked.insert(entry.first);
    }
    for (const auto& entry : file.functions) {
        marked.insert(entry.first);
    }
    uint32_t previous = 0;
    for (const uint32_t line :
         lines_around(source, marked, request_.context.value_or(UINT32_MAX))) {
        if (line != std::exchange(previous, line) + 1 && line <= source.lines.size()) {
            out.print("{}:/* line {} */\n", margin({}), line);
        }
        const auto sampled = file.lines.find(line);
        out.print("{}:", margin(sampled == file.lines.end() ? Cells{} : sampled->second));
        if (line > source.lines.size()) {
            out.print("/* line {} */", line);
        } else {
            out.write(request_.line_numbers ? fmt::format("{:>5}  ", line) : "");
            out.write(printable_code(line_in(source, line)));
        }
        for (auto [entry, end] = file.functions.equal_range(line); entry != end; ++entry) {
            const ReportRow& function = *entry->second;
            out.print(" /* {} total: {}*/",
                      shown_name(function.place.function, request_.style.columns / 2),
                      figures(function.cells));
        }
        out.write("\n");
    }
}

void Listing::write_hot_lines(Output& out) {
    struct Stretch {
        const AnnotatedFile* file;
        uint64_t first;
        uint64_t last;
        Cells cells;
    };
    double least = 0;
    for (const AnnotatedFile& file : files_) {
        for (const auto& [line, cells] : file.lines) {
            least = std::clamp(cells.highest_percent(section_.totals), least, request_.threshold);
        }
    }
    const uint64_t reach = request_.context.value_or(0);
    std::vector<Stretch> stretches;
    for (const AnnotatedFile& file : files_) {
        for (const auto& [line, cells] : file.lines) {
            if (cells.highest_percent(section_.totals) < least) {
                continue;
            }
            if (stretches.empty() || stretches.back().file != &file ||
                stretches.back().last + reach + 1 < line) {
                stretches.push_back({&file, line > reach ? line - reach : 1, 0});
            }
            stretches.back().last = line + reach;
            stretches.back().cells = std::max(stretches.back().cells, cells);
        }
    }
    std::ranges::stable_sort(stretches, std::greater(), &Stretch::cells);
    Cells shown;
    for (const auto& [file, first, last, hottest] : stretches) {
        const SourceText& source = text_of(file->file);
        const auto begin = file->lines.lower_bound(static_cast<uint32_t>(first));
        const auto peak =
            std::find_if(begin, file->lines.end(),
                         [&most = hottest](const auto& entry) { return entry.second >= most; });
        out.write("\n");
        TextLine(request_.style)
            .field(analysis::name_to_fit(
                       fmt::format("{}:{}", profile_.functions()[file->file], peak->first),
                       request_.style.columns),
                   0, Colour::bold)
            .end(out);
        const uint64_t end = std::min<uint64_t>(
            last, std::max<uint64_t>(source.lines.size(), file->lines.rbegin()->first));
        for (auto line = static_cast<uint32_t>(first); line <= end && line != 0; ++line) {
            const auto sampled = file->lines.find(line);
            const Cells cells = sampled == file->lines.end() ? Cells{} : sampled->second;
            shown += cells;
            if (line <= source.lines.size() || !cells.empty()) {
                out.print("{}{:>5}  {}\n", margin(cells), line,
                          printable_code(line_in(source, line)));
            }
        }
    }
    out.print("\nThese lines have {:.1f}% of the samples{}\n",
              percent(shown[0], section_.totals[0]),
              request_.threshold > 0 ? "; -t 0 shows the cooler ones too" : "");
}

/// `used` is how much of a terminal's line goes to other text.
std::string Listing::shown_name(analysis::FunctionId function, size_t used) const {
    const std::string& name = profile_.functions()[function].name;
    const size_t columns = request_.style.columns;
    return comment(columns == 0
                       ? name
                       : analysis::name_to_fit(name, std::max(columns, used + kNameWidth) - used));
}

std::vector<bool> Listing::near_samples(const std::vector<Instruction>& code) const {
    std::vector<bool> near(code.size(), !request_.context);
    double least = 0;
    for (const Instruction& instruction : code) {
        least = std::clamp(instruction.cells.highest_percent(section_.totals), least,
                           request_.shows_hot_parts() ? request_.threshold : 0);
    }
    for (size_t at = 0, done = 0; request_.context && at < code.size(); ++at) {
        if (!code[at].cells.empty() && code[at].cells.highest_percent(section_.totals) >= least) {
            done = std::max(done, at - std::min<size_t>(at, *request_.context));
            for (; done < std::min(code.size(), at + *request_.context + 1); ++done) {
                near[done] = true;
            }
        }
    }
    return near;
}

void Listing::write_function(const ReportRow& function, Output& out) {
    const analysis::Functions& functions = profile_.functions();
    const std::string name = shown_name(function.place.function, margin({}).size());
    if (request_.style.columns != 0) {
        out.write("\n" + figures(function.cells));
        TextLine(request_.style).field(name, 0, Colour::bold).end(out);
    } else {
        out.print("\n{:016x} <{}>: /* {} total: {}*/\n", function.address, name, name,
                  figures(function.cells));
    }
    analysis::Place last;
    const std::vector<Instruction> code = annotate_code(
        profile_, function, request_.syntax, request_.inlined, request_.style.columns != 0);
    const std::vector<bool> near = near_samples(code);
    for (size_t at = 0; at < code.size(); ++at) {
        const Instruction& instruction = code[at];
        if (!near[at]) {
            out.write(at == 0 || near[at - 1] ? margin({}) + ":\t...\n" : "");
            last = {};
            continue;
        }
        const analysis::Place& place = instruction.place;
        if (request_.source && place.line != 0 &&
            (place.file != last.file || place.line != last.line)) {
            last = place;
            const std::string where =
                fmt::format("/* {}:{} */", comment(base_name(functions[place.file])), place.line);
            TextLine line(request_.style);
            line.field(margin({}) + ":" + printable_code(line_in(text_of(place.file), place.line)));
            line.field(where, 0, Colour::faint).end(out);
        }
        out.print(
            "{}: {:>7x}:\t{}\n", margin(instruction.cells), instruction.address,
            instruction.text.empty() ? "(the code is not at hand)" : printable(instruction.text));
    }
}

void Listing::write_assembly(Output& out) {
    std::optional<ImageId> image;
    for (const ReportRow& function : section_.rows) {
        if (std::exchange(image, function.image) != function.image) {
            out.print("\n/* {} */\n", comment(profile_.catalog()[function.image].path));
        }
        write_function(function, out);
    }
}

void Listing::add_fields(Json& json) {
    const analysis::Functions& functions = profile_.functions();
    const analysis::Weight total = section_.totals[0];
    Record record(json);
    const auto add_file = [&](const AnnotatedFile& file) {
        const SourceText& source = text_of(file.file);
        record.field("file", functions[file.file])
            .field("found", !source.path.empty())
            .field("newer", source.is_newer_than(file.built))
            .weight(file.total[0], total);
        json.key("lines").objects(file.lines, [&](const auto& entry) {
            record.field("line", entry.first)
                .weight(entry.second[0], total)
                .field("text", line_in(source, entry.first));
        });
    };
    const auto add_instruction = [&](const Instruction& instruction) {
        record.field("address", fmt::format("{:#x}", instruction.address))
            .field("text", instruction.text)
            .field("file", functions[instruction.place.file])
            .field("line", instruction.place.line)
            .weight(instruction.cells[0], total);
    };
    const auto add_function = [&](const ReportRow& function) {
        record.field("image", functions.image_name(function.image))
            .field("symbol", functions[function.place.function].name)
            .weight(function.cells[0], total);
        json.key("instructions")
            .objects(annotate_code(profile_, function, request_.syntax, request_.inlined),
                     add_instruction);
    };
    record.field("name", profile_.catalog()[section_.columns.front().event].name);
    record.field("samples", total.samples).field("period", total.period);
    if (request_.source) {
        json.key("files").objects(files_, add_file);
    }
    if (request_.assembly) {
        json.key("functions").objects(section_.rows, add_function);
    }
}

}  // namespace dcprof::report
