// SPDX-License-Identifier: GPL-2.0-or-later
// The results of dcprof count, in ocount's two layouts.
#pragma once

#include <string>
#include <vector>

#include "base/output.h"
#include "source/perf/counting.h"

namespace dcprof::cli {

struct CountHeading {
    std::string subject;         ///< Such as "the whole system".
    std::string_view part_name;  ///< "CPU" or "Thread".
    Nanoseconds duration = 0;
};

void write_count_table(const CountHeading& heading, const std::vector<source::live::Count>& counts,
                       Output& out);

/// [cpu or thread,]event,count,percent
void write_count_csv(const std::vector<source::live::Count>& counts, Output& out);

}  // namespace dcprof::cli
