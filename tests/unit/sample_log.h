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
    for (const Label& label : catalog[task.labels].all) {
        text += " " + label.key + "=" + label.value;
    }
    for (StackId id = sample.stack; id != kEmptyStack; id = catalog[id].caller) {
        const Location& location = catalog[catalog[id].location];
        const Symbol& symbol = catalog[location.symbol];
        text += fmt::format(" {}:{}@{:x}({}:{})", catalog[location.image].path, symbol.name,
                            location.offset, symbol.file, symbol.line);
    }
    return text;
}

struct SampleLog final : SampleList, Notices {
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
    std::string warnings;
};

}  // namespace dcprof::test
