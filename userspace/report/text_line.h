// SPDX-License-Identifier: GPL-2.0-or-later
// The pieces of every text layout: lines of left-aligned fields, percentages and the heading.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/output.h"
#include "report/contents.h"

namespace dcprof::report {

enum class Colour : uint8_t { plain, bold, faint, red, green, yellow };

/// The widths of OProfile's columns.
constexpr size_t kCountWidth = 9;
constexpr size_t kPercentWidth = 9;
constexpr size_t kRunningCountWidth = 14;
constexpr size_t kRunningPercentWidth = 11;
constexpr size_t kAddressWidth = 9;
constexpr size_t kSourceWidth = 28;
constexpr size_t kNameWidth = 25;

/// Seven characters: " 5.0000", "100.000", "      0", "1.0e-04".
std::string format_percent(double percent);

/// With two decimals; "-" for what is no finite number.
std::string format_figure(double figure);

/// The time, for a clock or a wait; else the number of samples.
std::string format_weight(const Event& event, const analysis::Weight& weight);
Colour colour_of_share(double percent);
/// How many characters printable text has.
size_t width_of(std::string_view text);

/// A field is never cut, at least one space follows it, and nothing follows the last.
class TextLine {
public:
    explicit TextLine(const Style& style) : colour_(style.colour) {}

    /// `text` must be printable already.
    TextLine& field(std::string_view text, size_t width = 0, Colour colour = Colour::plain);
    /// The same for untrusted text.
    TextLine& name(std::string_view text, size_t width = 0, Colour colour = Colour::plain);
    TextLine& count(uint64_t count, size_t width = kCountWidth);
    TextLine& share(double percent, size_t width = kPercentWidth);
    TextLine& address(uint64_t address);
    TextLine& indent(size_t spaces);

    /// The characters before the next field.
    size_t width() const { return width_ + padding_; }
    const std::string& text() const { return text_; }
    /// Writes the line and begins the next.
    void end(Output& out);

private:
    bool colour_;
    std::string text_;
    size_t width_ = 0;
    size_t padding_ = 0;
};

/// The titles from "vma" to the last percentage.
void add_figure_titles(TextLine& line, const Request& request, size_t columns);

/// "file:line", or that there is none.
std::string source_label(const analysis::Profile& profile, const analysis::Place& place,
                         const Style& style);

/// The processor, the events, what each column holds, and how far to trust the report. On a
/// terminal at most three lines, unless it is to be verbose.
std::vector<analysis::TrustLine> heading_lines(const analysis::Profile& profile,
                                               std::span<const Section> sections,
                                               const analysis::Trust& trust, const Style& style);
void write_lines(const std::vector<analysis::TrustLine>& lines, const Style& style, Output& out);

/// "cpu:3", "tgid:7" or "tid:8"; empty for a column that has all of its event's samples.
std::string column_label(const analysis::Column& column);

/// A column that says what a row stands for.
struct NameColumn {
    bool shown;
    std::string_view title;
    size_t width;                                                     ///< In opreport's layouts.
    std::function<std::string(const analysis::ReportRow& row)> text;  ///< Untrusted.
};

/// Those of the grouping. If there is one for the function, it is the last.
std::vector<NameColumn> name_columns(const Contents& contents, bool with_lines);

std::string symbol_label(const analysis::Function& function);

}  // namespace dcprof::report
