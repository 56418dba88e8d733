// SPDX-License-Identifier: GPL-2.0-or-later
// Named values, which become the fields of an object of JSON, or a line of CSV.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "base/quoting.h"
#include "report/contents.h"

namespace dcprof::report {

class Record {
public:
    /// For a line of CSV.
    Record() = default;
    /// For the object that `json` is in.
    explicit Record(Json& json) : json_(&json) {}

    bool is_json() const { return json_ != nullptr; }

    /// Untrusted text, a truth value or a number. What is no finite number is null, or empty.
    template <typename T>
    Record& field(std::string_view key, const T& value) {
        if (is_json()) {
            json_->field(key, value);
            return *this;
        }
        const std::string_view comma = keys_.empty() ? "" : ",";
        keys_.append(comma).append(csv_field(key));
        values_ += comma;
        if constexpr (std::is_floating_point_v<T>) {
            values_ += std::isfinite(value) ? fmt::format("{:.4f}", value) : "";
        } else if constexpr (std::is_integral_v<T>) {
            values_ += fmt::format("{}", value);
        } else {
            values_ += csv_field(value);
        }
        return *this;
    }

    /// Adds the keys "samples", "period" and "percent", each after `prefix`.
    Record& weight(const analysis::Weight& part, const analysis::Weight& whole,
                   const std::string& prefix = "");

    Record& cpu(const analysis::CpuUse& use) {
        return field("cpu_seconds", use.seconds).field("cores", use.cores);
    }

    // The line of CSV, and the one that heads the table.
    const std::string& values() const { return values_; }
    const std::string& keys() const { return keys_; }

private:
    Json* json_ = nullptr;
    std::string keys_;
    std::string values_;
};

/// An object with the count of each cause.
void add_causes(Json& json, std::string_view key, const std::vector<analysis::Cause>& causes);

/// The keys of JSON that say when the samples were taken.
void add_span(Json& json, const analysis::Span& span);

/// The keys of JSON that say how far to trust a report.
void add_trust(Json& json, const analysis::Profile& profile, const analysis::Trust& trust);

}  // namespace dcprof::report
