// SPDX-License-Identifier: GPL-2.0-or-later
// What `dcprof export` is asked to do.
#pragma once

#include "cli/commands.h"
#include "cli/results.h"
#include "cli/selection.h"
#include "export/settings.h"

namespace dcprof::cli {

struct ExportRequest {
    std::string format;
    std::string path;
    std::string weight;
    std::optional<uint32_t> stream;
    std::optional<double> threshold;
    bool no_source = false;
    bool is_private = false;
    exports::Settings settings;

    Results open_results() const {
        return Results(path, false, is_private || settings.disclosure.kernel_addresses);
    }
};

void add_gmon_threshold(Options& options, ExportRequest& request, const std::string& help);
int carry_out(ExportRequest& request, Selection& selection, Console& console);

}  // namespace dcprof::cli
