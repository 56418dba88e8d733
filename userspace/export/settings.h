// SPDX-License-Identifier: GPL-2.0-or-later
// What the exporters are asked for. The namespace is `exports` because `export` is a keyword.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/stack_tree.h"
#include "report/comparison.h"

namespace dcprof::exports {

using analysis::Site;
using analysis::StackPlanter;
using analysis::StackTree;

/// See counts.h for `mean_periods`.
enum class Measure : uint8_t { samples, period, mean_periods };

/// What leaves the machine, in an export or an archive, only if the user asks for it.
struct Disclosure {
    bool source = false;
    bool command_line = false;
    bool kernel_addresses = false;
};

class SampleSpool;

struct Settings {
    /// A format with room for one count adds these up; the others keep them apart.
    std::vector<EventId> events;
    Measure measure = Measure::samples;
    bool inline_frames = true;
    Disclosure disclosure;
    std::vector<Label> labels;  ///< For every sample of a pprof file.
    std::string title;
    /// For a differential picture. It has a difference for each of `events`.
    const report::Compared* compared = nullptr;
    const SampleSpool* spool = nullptr;  ///< For the page's timeline.

    bool has(EventId event) const { return std::ranges::find(events, event) != events.end(); }
    /// These two are in periods for Measure::mean_periods too.
    uint64_t count(const analysis::Weight& weight) const {
        return measure == Measure::samples ? weight.samples : weight.period;
    }
    uint64_t count(const Sample& sample) const { return count(analysis::Weight{sample.period, 1}); }
};

/// The first event that has samples. On a hybrid processor, also the same event on its other
/// types of core.
std::vector<EventId> leading_events(const analysis::Profile& profile);

/// Their names, joined by " + ".
std::string event_names(const Catalog& catalog, const std::vector<EventId>& events);

/// Whether the counts that `settings` ask for are nanoseconds.
bool counts_time(const Catalog& catalog, const Settings& settings);

/// The program with the most samples, and how many others have any.
std::string program_title(const analysis::Profile& profile);
/// The command that was profiled, or else the recorder's own. Empty if it is not known.
std::string command_title(const Catalog& catalog);

/// "2026-03-01T14:30:15Z, for 10.0 s": the time of the selection, as far as it is known.
std::string time_of(const analysis::Profile& profile);

/// Never empty, and printable.
std::string thread_name(const Task& task);
/// That of its program, or else of the thread.
std::string process_name(const Catalog& catalog, const Task& task);

}  // namespace dcprof::exports
