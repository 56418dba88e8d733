// SPDX-License-Identifier: GPL-2.0-or-later
// Named values, which become the fields of an object of JSON, or a line of CSV; and those of a
// report's rows.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "report/contents.h"

namespace dcprof::report {

class Record {
public:
    /// For a line of CSV.
    Record() = default;
    /// For the object that `json` is in.
    explicit Record(Json& json) : json_(&json) {}

    bool is_json() const { return json_ != nullptr; }

    /// The value is untrusted.
    Record& text(std::string_view key, std::string_view value);
    Record& number(std::string_view key, uint64_t value);
    /// What is no finite number is null, or empty.
    Record& real(std::string_view key, double value);
    Record& truth(std::string_view key, bool value);
    /// Adds the keys "samples", "period" and "percent", each after `prefix`.
    Record& weight(const analysis::Weight& part, const analysis::Weight& whole,
                   const std::string& prefix = "");

    // The line of CSV, and the one that heads the table.
    const std::string& values() const { return values_; }
    const std::string& keys() const { return keys_; }

private:
    template <typename T>
    Record& add(std::string_view key, const T& value);

    Json* json_ = nullptr;
    std::string keys_;
    std::string values_;
};

/// The event and, where they are kept apart, the CPU, process and thread.
void add_column(Record& record, std::string_view key, const Contents& contents,
                const analysis::Column& column);

/// What tells the row from others. In CSV the keys depend on the grouping alone.
void add_names(Record& record, const Contents& contents, const analysis::Grouping& grouping,
               const analysis::ReportRow& row);

/// The keys of JSON that say when the samples were taken.
void add_span(Json& json, const analysis::Span& span);

/// The keys of JSON that say how far to trust a report.
void add_trust(Json& json, const analysis::Profile& profile, const analysis::Trust& trust);

}  // namespace dcprof::report
