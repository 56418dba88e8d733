// SPDX-License-Identifier: GPL-2.0-or-later
// Named values, which become an object of JSON or a line of CSV; and those of a report's rows.
#pragma once

#include <string>
#include <vector>

#include "report/contents.h"

namespace dcprof::report {

class Record {
public:
    /// `format` is JSON or CSV.
    explicit Record(Format format) : is_json_(format == Format::json) {}

    bool is_json() const { return is_json_; }

    /// The value is untrusted.
    Record& text(std::string_view key, std::string_view value);
    /// An array of such values, for JSON alone.
    Record& texts(std::string_view key, const std::vector<std::string>& values);
    Record& number(std::string_view key, uint64_t value);
    Record& real(std::string_view key, double value);
    Record& truth(std::string_view key, bool value);
    /// A value that is already in the record's format.
    Record& raw(std::string_view key, std::string_view value);
    /// Adds the keys "samples", "period" and "percent", each after `prefix`.
    Record& weight(const analysis::Weight& part, const analysis::Weight& whole,
                   const std::string& prefix = "");

    /// JSON without its braces, or a line of CSV.
    const std::string& values() const { return values_; }
    std::string object() const { return "{" + values_ + "}"; }
    /// CSV's first line.
    const std::string& keys() const { return keys_; }

private:
    bool is_json_;
    std::string keys_;
    std::string values_;
};

/// A JSON array of `make(item)` for each item, a line each unless it is `inner`.
template <typename Items, typename Make>
std::string json_array(const Items& items, Make make, bool inner = false) {
    std::string text = "[";
    for (const auto& item : items) {
        text += text.size() == 1 ? (inner ? "" : "\n") : (inner ? ", " : ",\n");
        text += make(item).object();
    }
    return text += ']';
}

/// The event and, where they are kept apart, the CPU, process and thread.
void add_column(Record& record, std::string_view key, const Contents& contents,
                const analysis::Column& column);

/// What tells the row from others. In CSV the keys depend on the grouping alone.
void add_names(Record& record, const Contents& contents, const analysis::Grouping& grouping,
               const analysis::Row& row);

/// The keys of JSON that say when the samples were taken.
void add_span(Record& record, const analysis::Span& span);

/// The keys of JSON that say how far to trust a report.
void add_trust(Record& record, const analysis::Profile& profile, const analysis::Trust& trust);

}  // namespace dcprof::report
