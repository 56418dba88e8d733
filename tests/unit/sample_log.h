// SPDX-License-Identifier: GPL-2.0-or-later
// A stream of samples as text that does not depend on the catalog's numbering, for comparing.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "base/notices.h"
#include "model/sample.h"

namespace dcprof::test {

inline std::string sample_as_text(const Catalog& catalog, const Sample& sample) {
    const Task& task = catalog[sample.task];
    std::string text = fmt::format(
        "{} {} cpu{} {} end{} {} {}/{}/{} {} {} {}", sample.time, sample.period, sample.cpu,
        catalog[sample.event].name, static_cast<int>(sample.end), sample.from_group, task.pid,
        task.tid, task.generation, task.name, task.cgroup, catalog[task.executable].path);
    for (StackId id = sample.stack; id != kEmptyStack; id = catalog[id].caller) {
        const Location& location = catalog[catalog[id].location];
        text += fmt::format(" {}:{}@{:x}", catalog[location.image].path,
                            catalog[location.symbol].name, location.offset);
    }
    return text;
}

struct SampleLog final : SampleSink, Notices {
    void on_samples(std::span<const Sample> batch) override {
        samples.insert(samples.end(), batch.begin(), batch.end());
    }
    void warning(std::string_view text) override { warnings += text; }

    std::vector<std::string> lines() const {
        std::vector<std::string> result;
        result.reserve(samples.size());
        for (const Sample& sample : samples) {
            result.push_back(sample_as_text(catalog, sample));
        }
        return result;
    }

    Catalog catalog;
    std::vector<Sample> samples;
    std::string warnings;
};

}  // namespace dcprof::test
