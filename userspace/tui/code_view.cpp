// SPDX-License-Identifier: GPL-2.0-or-later
// A function's source and its instructions: side by side on a wide screen, else one above the
// other. The cursor is in one of the two panes, and the other follows it.
#include <fmt/format.h>

#include <set>
#include "analysis/annotation.h"
#include "analysis/function_costs.h"
#include "analysis/short_name.h"
#include "base/text.h"
#include "report/listing.h"
#include "tui/fields.h"

namespace dcprof::tui {
namespace {

using analysis::CodeCost;
using analysis::FunctionId;
using analysis::SourceLine;

using CostsByOffset = std::map<Offset, CodeCost>;

constexpr uint64_t kLinesAround = 3;
/// Up to so many lines between two that have code are shown too.
constexpr uint64_t kLongestGap = 200;

struct CodeRow {
    uint64_t id = 0;  ///< For an instruction, its address.
    /// The function's line; none for a caption, and for an instruction of another function.
    SourceLine line;
    std::string text;
    CodeCost cost;
    bool is_caption = false;
    SourceLine innermost;  ///< Of an instruction: its line in what is inlined there.
};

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

/// One function's lines of source and its instructions, each with what it costs.
struct CodeListing {
    CodeCost whole;
    std::vector<CodeRow> source;  ///< Empty if no line is known.
    /// Whose instructions these are: for an inlined function, the symbol that has most of it.
    FunctionId symbol = analysis::kNoFunction;
    std::vector<CodeRow> instructions;
    /// Each file's name, and what is wrong with it.
    std::map<analysis::SourceFileId, std::string> titles;

    CodeListing(const Slice& slice, FunctionId function, bool inline_frames,
                const Settings& settings) {
        analysis::Profile& profile = slice.profile();
        const analysis::FunctionCosts costs =
            costs_within(profile, slice.column(), function, inline_frames);
        whole = costs.whole;
        if (costs.offsets_by_symbol.empty()) {
            return;
        }
        symbol = heaviest_symbol(costs);
        instructions = list_instructions(profile, function, symbol,
                                         costs.offsets_by_symbol.at(symbol), settings.syntax);
        list_source(profile.functions(), function, costs.lines, settings.source_search);
        // As for an interpreter's functions: addresses alone add nothing to lines.
        if (!source.empty() && std::ranges::all_of(instructions, [](const CodeRow& row) {
                return row.text.empty();
            })) {
            instructions.clear();
        }
    }

private:
    void list_source(analysis::Functions& functions, FunctionId function,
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
            titles[file] =
                title_of(path, text, functions.file_of(functions[function].image).modified);
            if (files.size() > 1) {
                source.push_back(
                    {.id = id_of_line(path, 0), .text = titles[file], .is_caption = true});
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
};

class CodeView final : public View {
public:
    explicit CodeView(const Context& context)
        : View(context, context.slice()),
          search_(page_.search),
          function_(slice_->find(*page_.subject)),
          callee_(page_.callee ? slice_->find(*page_.callee) : analysis::kNoFunction),
          listing_(*slice_, function_, context.inline_frames(), context.settings),
          source_{listing_.source, page_.cursor},
          code_{listing_.instructions, page_.instruction} {
        title = analysis::name_to_fit(page_.subject->name, context.size.width / 2) + ": " +
                describe_share(*slice_, listing_.whole.total);
        hints = "Enter callee  n next hottest  m my line  Tab pane  Esc back";
        for (const Pane* pane : {&source_, &code_}) {
            const std::vector<size_t> hottest = hottest_first(*pane);
            pane->cursor.find_in(pane->rows, hottest.empty() ? 0 : hottest.front());
        }
        follow();
    }

    std::vector<ScreenLine> draw() override {
        constexpr size_t kLeastSideBySide = 120;
        const Size size = context_.size;
        if (active().rows.empty()) {
            return {
                ScreenLine(page_.subject->id == analysis::kTruncated
                               ? "  This is no function: it stands above the stacks that were cut."
                               : "  There are no samples.")};
        }
        if (source_.rows.empty() || code_.rows.empty()) {
            return draw_pane(active(), size);
        }
        if (size.width < kLeastSideBySide) {
            const size_t upper = size.height * (page_.in_instructions ? 1 : 2) / 3;
            std::vector<ScreenLine> lines = draw_pane(source_, {size.width, upper});
            const auto lower = draw_pane(code_, {size.width, size.height - lines.size()});
            lines.insert(lines.end(), lower.begin(), lower.end());
            return lines;
        }
        const size_t left = size.width * 11 / 20;
        std::vector<ScreenLine> lines = draw_pane(source_, {left, size.height});
        std::vector<ScreenLine> right = draw_pane(code_, {size.width - left - 1, size.height});
        lines.resize(size.height);
        right.resize(size.height);
        for (size_t row = 0; row < size.height; ++row) {
            lines[row].resize(left).add("│", Emphasis::faint).add(right[row]);
        }
        return lines;
    }

    bool press(int key) override {
        constexpr size_t kColumnsAtOnce = 16;
        const Pane& pane = active();
        if (key == keys::kTab) {
            page_.in_instructions = !page_.in_instructions;
        } else if (key == '>') {
            page_.columns_scrolled += kColumnsAtOnce;
        } else if (key == '<') {
            page_.columns_scrolled -= std::min(page_.columns_scrolled, kColumnsAtOnce);
        } else if (key == 'n' || key == 'N') {
            go_to_next(key == 'n');
            follow();
        } else if (pane.cursor.move(key, pane.rows.size())) {
            follow();
        } else {
            return false;
        }
        pin();
        return true;
    }

    void pin() override {
        if (const CodeRow* row = active().selected()) {
            active().cursor.pinned = row->id;
        }
    }

    std::optional<FunctionName> function() const override { return page_.subject; }

    std::optional<Page> open() const override {
        return callee() == analysis::kNoFunction
                   ? std::nullopt
                   : std::optional(page_.leading_to(Kind::code, slice_->name_of(callee())));
    }

    std::string detail() const override {
        const CodeRow* row = active().selected();
        if (row == nullptr) {
            return "";
        }
        if (callee() == analysis::kNoFunction) {
            return row->line.line == 0
                       ? ""
                       : fmt::format("{}:{}", slice_->functions()[row->line.file], row->line.line);
        }
        const size_t others = row->cost.callees.size() - 1;
        const std::string before =
            describe_share(*slice_, row->cost.callees.at(callee())) + " goes to ";
        const std::string after = others == 0 ? "" : fmt::format(", the rest to {} more", others);
        return before +
               function_label(*slice_, callee(),
                              ScreenLine(before + after).room_in(context_.size.width)) +
               after;
    }

private:
    struct Pane {
        const std::vector<CodeRow>& rows;
        Cursor& cursor;

        const CodeRow* selected() const { return rows.empty() ? nullptr : &rows[cursor.row()]; }
    };

    const Pane& active() const {
        return source_.rows.empty() || (page_.in_instructions && !code_.rows.empty()) ? code_
                                                                                      : source_;
    }

    FunctionId callee() const {
        const CodeRow* row = active().selected();
        return row == nullptr ? analysis::kNoFunction : row->cost.main_callee();
    }

    /// What the user has come for.
    analysis::Weight heat_of(const CodeRow& row) const {
        constexpr double kLeastOwnPercent = 25;
        const CodeCost& whole = listing_.whole;
        if (whole.callees.contains(callee_)) {
            const auto called = row.cost.callees.find(callee_);
            return called == row.cost.callees.end() ? analysis::Weight{} : called->second;
        }
        return page_.starts_at_self || percent(whole.own, whole.total) >= kLeastOwnPercent
                   ? row.cost.own
                   : row.cost.total;
    }

    std::vector<size_t> hottest_first(const Pane& pane) const {
        std::vector<size_t> order;
        for (size_t row = 0; row < pane.rows.size(); ++row) {
            if (!pane.rows[row].cost.total.empty()) {
                order.push_back(row);
            }
        }
        std::ranges::stable_sort(order, std::greater{}, [&](size_t row) {
            return std::pair(heat_of(pane.rows[row]), pane.rows[row].cost.total);
        });
        return order;
    }

    void go_to_next(bool forwards) {
        const Pane& pane = active();
        const size_t here = pane.cursor.row();
        std::vector<size_t> stops =
            search_.is_active() ? std::vector<size_t>{} : hottest_first(pane);
        for (size_t row = 0; search_.is_active() && row < pane.rows.size(); ++row) {
            if (row == here || search_.finds(pane.rows[row].text)) {
                stops.push_back(row);
            }
        }
        if (const size_t count = stops.size(); count > 0) {
            const size_t at = std::ranges::find(stops, here) - stops.begin();
            pane.cursor.jump_to(stops[at == count ? 0 : (at + (forwards ? 1 : count - 1)) % count]);
        }
    }

    /// Takes the other pane to the hottest row of the selected line.
    void follow() {
        const CodeRow* leader = active().selected();
        const Pane& other = &active() == &source_ ? code_ : source_;
        const CodeRow* best = nullptr;
        for (const CodeRow& row : other.rows) {
            if (leader != nullptr && row.line == leader->line && !row.is_caption &&
                (best == nullptr || row.cost.total > best->cost.total)) {
                best = &row;
            }
        }
        if (best != nullptr) {
            other.cursor.jump_to(best - other.rows.data());
        }
    }

    std::string source_titles() const {
        const auto title = listing_.titles.find(source_.selected()->line.file);
        return fmt::format("  self%{}  line {}", figure_titles(*slice_, "total%"),
                           title == listing_.titles.end() ? "" : title->second);
    }

    std::string instruction_titles(size_t width) const {
        const std::string titles = figure_titles(*slice_, "total%") + "  instructions";
        return listing_.symbol == function_
                   ? titles + (source_.rows.empty() ? " (no lines are known; ! tells why)" : "")
                   : titles + " in " +
                         function_label(*slice_, listing_.symbol,
                                        ScreenLine(titles + " in ").room_in(width));
    }

    Emphasis emphasis_of(const CodeRow& row, const Pane& pane) const {
        const bool is_related =
            &pane != &active() && row.line.line != 0 && row.line == active().selected()->line;
        const bool is_foreign =
            &pane == &code_ && listing_.symbol != function_ && row.line.line == 0;
        return search_.is_active() && search_.finds(row.text) ? Emphasis::found
               : is_related                                   ? Emphasis::related
               : is_foreign                                   ? Emphasis::faint
                                                              : Emphasis::none;
    }

    std::string_view scrolled(std::string_view text, size_t indent) const {
        text.remove_prefix(std::min(indent, text.size()));
        text.remove_prefix(std::min(page_.columns_scrolled, text.size()));
        while (!text.empty() && (text.front() & 0xc0) == 0x80) {
            text.remove_prefix(1);
        }
        return text;
    }

    /// Puts a remark at the right edge, if there is room.
    static ScreenLine with_remark(ScreenLine line, const std::string& remark, size_t width) {
        if (const size_t columns = columns_of(remark); line.room_in(width) > columns) {
            line.resize(width - columns).add(remark, Emphasis::faint);
        }
        return line;
    }

    ScreenLine source_line(const CodeRow& row, size_t indent, size_t width) const {
        if (row.is_caption) {
            return ScreenLine(row.text, Emphasis::hot);
        }
        ScreenLine line = share_field(*slice_, row.cost.self).add(figures(*slice_, row.cost.total));
        line.add(row.line.line == 0 ? "       " : fmt::format("{:>6} ", row.line.line),
                 Emphasis::faint);
        line.add(scrolled(row.text, indent), emphasis_of(row, source_));
        const FunctionId called = row.cost.main_callee();
        return called == analysis::kNoFunction
                   ? line
                   : with_remark(
                         line, "→ " + analysis::short_name(slice_->functions().frame_name(called)),
                         width);
    }

    ScreenLine instruction_line(const CodeRow& row, size_t width) const {
        ScreenLine line = figures(*slice_, row.cost.total);
        line.add(fmt::format(" {:>6x}  ", row.id), Emphasis::faint);
        line.add(row.text.empty() ? "(the code is not at hand)" : scrolled(row.text, 0),
                 emphasis_of(row, code_));
        return row.innermost.line == 0
                   ? line
                   : with_remark(
                         line,
                         fmt::format("{}:{}", base_name(slice_->functions()[row.innermost.file]),
                                     row.innermost.line),
                         width);
    }

    std::vector<ScreenLine> draw_pane(const Pane& pane, Size size) {
        const bool is_source = &pane == &source_;
        std::vector<ScreenLine> lines{ScreenLine(
            is_source ? source_titles() : instruction_titles(size.width), Emphasis::heading)};
        const auto [first, end] =
            pane.cursor.scroll(std::max<size_t>(size.height, 1) - 1, pane.rows.size());
        // The indentation that all these lines share would only take room.
        size_t indent = SIZE_MAX;
        for (size_t row = first; row < end; ++row) {
            if (!pane.rows[row].is_caption) {
                indent = std::min(indent, pane.rows[row].text.find_first_not_of(' '));
            }
        }
        for (size_t row = first; row < end; ++row) {
            lines.push_back(is_source ? source_line(pane.rows[row], indent, size.width)
                                      : instruction_line(pane.rows[row], size.width));
            if (row == pane.cursor.row() && &pane == &active()) {
                lines.back().resize(size.width).emphasise(Emphasis::selected);
            }
        }
        return lines;
    }

    Search search_;
    FunctionId function_;
    FunctionId callee_;
    CodeListing listing_;
    Pane source_;
    Pane code_;
};

}  // namespace

std::unique_ptr<View> make_code_view(const Context& context) {
    return std::make_unique<CodeView>(context);
}

}  // namespace dcprof::tui
