// SPDX-License-Identifier: GPL-2.0-or-later
// Lines of fields, percentages and the heading.
#include "report/text_line.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace dcprof::report {
namespace {

std::string describe_event(const Event& event, uint64_t count) {
    return fmt::format("Counted {} events ({}) with a unit mask of {:#04x} ({}) count {}",
                       event.name, event.description.empty() ? event.name : event.description,
                       event.unit_mask, event.unit_mask == 0 ? "No unit mask" : "as given", count);
}

std::string describe_column(const analysis::Column& column) {
    std::vector<std::string> parts;
    if (column.tid) {
        parts.push_back(fmt::format("Processes with a thread ID of {}", *column.tid));
    } else if (column.pid) {
        parts.push_back(fmt::format("Processes with a thread group ID of {}", *column.pid));
    }
    if (column.cpu) {
        parts.push_back(fmt::format("Samples on CPU {}", *column.cpu));
    }
    return join(parts, ", ");
}

/// The events, the losses, and the first warning.
std::vector<analysis::TrustLine> short_heading(const analysis::Profile& profile,
                                               const analysis::Trust& trust, const Style& style) {
    std::vector<std::string> events;
    for (const EventId id : profile.events()) {
        const Event& event = profile.catalog()[id];
        const analysis::Weight total = profile.total(id);
        events.push_back(fmt::format("{}: {}", event.name,
                                     event.counts_nanoseconds() || event.off_cpu
                                         ? format_duration(total.period)
                                         : fmt::format("{} events", total.period)));
        if (const analysis::Weight all = profile.recorded(id); total.period < all.period) {
            events.back() += fmt::format(" selected ({:.1f}%)", percent(total, all));
        }
    }
    const std::vector<analysis::TrustLine> all = trust_lines(profile, trust, style);
    std::vector<analysis::TrustLine> lines{{join(events, ", ")}, all.front()};
    auto first = std::ranges::find(all, true, &analysis::TrustLine::is_warning);
    first =
        first != all.end() ? first : std::ranges::find(all, true, &analysis::TrustLine::is_notice);
    if (first != all.end()) {
        constexpr std::string_view kMore = "… (--verbose has all)";
        const size_t room = std::max(style.columns, 2 * kMore.size()) - width_of(kMore);
        const auto remarks = std::ranges::count_if(
            all, [](const auto& line) { return line.is_warning || line.is_notice; });
        lines.push_back(*first);
        if (remarks > 1 || first->text.size() > style.columns) {
            lines.back().text =
                first->text
                    .substr(0, first->text.size() > room ? first->text.rfind(' ', room) : room)
                    .append(kMore);
        }
    }
    return lines;
}

}  // namespace

Colour colour_of_share(double percent) {
    return percent >= 5 ? Colour::red : percent >= 0.5 ? Colour::green : Colour::plain;
}

std::string format_weight(const Event& event, const analysis::Weight& weight) {
    return event.counts_nanoseconds() || event.off_cpu ? format_duration(weight.period)
                                                       : std::to_string(weight.samples);
}

size_t width_of(std::string_view text) {
    return static_cast<size_t>(
        std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }));
}

std::string format_percent(double percent) {
    if (percent == 0) {
        return "      0";
    }
    if (percent <= 0.001) {
        return fmt::format("{:.1e}", percent);
    }
    auto digits = static_cast<uint64_t>(std::llround(std::min(percent, 1e9) * 1e4));
    if (digits >= 1'000'000) {
        return fmt::format("{:.3f}", percent);
    }
    // A call graph has many thousands of these, and printing a double is slow.
    std::string text = " 0.0000";
    for (size_t index = text.size(); digits != 0; digits /= 10) {
        index -= text[index - 1] == '.' ? 2 : 1;
        text[index] = static_cast<char>('0' + digits % 10);
    }
    return text;
}

TextLine& TextLine::field(std::string_view text, size_t width, Colour colour) {
    constexpr std::array kEscapes = {"", "\033[1m", "\033[2m", "\033[31m", "\033[32m", "\033[33m"};
    text_.append(padding_, ' ');
    width_ += padding_ + text.size();
    if (colour_ && colour != Colour::plain) {
        text_.append(kEscapes[static_cast<size_t>(colour)]).append(text).append("\033[m");
    } else {
        text_ += text;
    }
    padding_ = width > text.size() ? width - text.size() : 1;
    return *this;
}

TextLine& TextLine::name(std::string_view text, size_t width, Colour colour) {
    const std::string shown = printable(text);
    return field(shown, width + shown.size() - width_of(shown), colour);
}

TextLine& TextLine::count(uint64_t count, size_t width) {
    return field(std::to_string(count), width);
}

TextLine& TextLine::share(double percent, size_t width) {
    return field(format_percent(percent), width, colour_of_share(percent));
}

TextLine& TextLine::address(uint64_t address) {
    return field(fmt::format("{:0{}x}", address, address > UINT32_MAX ? 16 : 8), kAddressWidth);
}

TextLine& TextLine::indent(size_t spaces) {
    padding_ += spaces;
    return *this;
}

void TextLine::end(Output& out) {
    text_ += '\n';
    out.write(text_);
    text_.clear();
    width_ = padding_ = 0;
}

void add_figure_titles(TextLine& line, const Request& request, size_t columns) {
    if (request.show_address) {
        line.field("vma", kAddressWidth, Colour::bold);
    }
    for (size_t column = 0; column < columns; ++column) {
        line.field("samples", kCountWidth, Colour::bold);
        if (request.accumulated) {
            line.field("cum. samples", kRunningCountWidth, Colour::bold);
        }
        line.field("%", kPercentWidth, Colour::bold);
        if (request.accumulated) {
            line.field("cum. %", kRunningPercentWidth, Colour::bold);
        }
    }
}

std::string format_figure(double figure) {
    return std::isfinite(figure) ? fmt::format("{:.2f}", figure) : "-";
}

std::string source_label(const analysis::Profile& profile, const analysis::Place& place,
                         const Style& style) {
    const std::string_view path = profile.functions()[place.file];
    return place.line == 0
               ? "(no location information)"
               : fmt::format("{}:{}", style.long_filenames ? path : base_name(path), place.line);
}

std::vector<analysis::TrustLine> heading_lines(const analysis::Profile& profile,
                                               std::span<const Section> sections,
                                               const analysis::Trust& trust, const Style& style) {
    if (!style.header) {
        return {};
    }
    if (style.columns != 0 && !style.every_image) {
        return short_heading(profile, trust, style);
    }
    const Catalog& catalog = profile.catalog();
    const Session& session = catalog.first_session();
    std::vector<analysis::TrustLine> lines{
        {fmt::format("CPU: {}, speed {} MHz (estimated)",
                     session.cpu_model.empty() ? "unknown" : session.cpu_model, session.cpu_mhz)}};
    std::vector<EventId> events;
    for (const Section& section : sections) {
        for (const analysis::Column& column : section.columns) {
            if (events.empty() || events.back() != column.event) {
                events.push_back(column.event);
                lines.push_back(
                    {describe_event(catalog[column.event], count_of(profile, column.event))});
            }
            if (std::string text = describe_column(column); !text.empty()) {
                lines.push_back({std::move(text)});
            }
        }
    }
    if (style.trust_in_header) {
        const std::vector<analysis::TrustLine> more = trust_lines(profile, trust, style);
        lines.insert(lines.end(), more.begin(), more.end());
    }
    return lines;
}

void write_lines(const std::vector<analysis::TrustLine>& lines, const Style& style, Output& out) {
    for (const analysis::TrustLine& line : lines) {
        TextLine(style)
            .name(line.text, 0, line.is_warning ? Colour::yellow : Colour::plain)
            .end(out);
    }
}

std::string column_label(const analysis::Column& column) {
    std::vector<std::string> parts;
    if (column.pid) {
        parts.push_back(column.tid ? fmt::format("tid:{}", *column.tid)
                                   : fmt::format("tgid:{}", *column.pid));
    }
    if (column.cpu) {
        parts.push_back(fmt::format("cpu:{}", *column.cpu));
    }
    return join(parts, " ");
}

}  // namespace dcprof::report
