// SPDX-License-Identifier: GPL-2.0-or-later
// The table of OProfile's programs, and ophelp's layout.
#include "oprofile/programs.h"

namespace dcprof::oprofile {

void write_ophelp_list(const std::vector<pmu::ListedEvent>& events, const std::string& cpu,
                       Output& out) {
    out.print("oprofile: available events for CPU type \"{}\"\n\n", cpu);
    for (const pmu::ListedEvent& event : events) {
        out.print("{}: (counter: all)\n\t{}\n", event.name, event.description);
        if (!event.masks.empty()) {
            out.print("\tUnit masks (default {:#x})\n\t----------\n", event.default_mask());
        }
        for (const pmu::UnitMask& mask : event.masks) {
            out.print("\t{:#04x}: (name={}) {}\n", mask.value, mask.name, mask.description);
        }
    }
}

std::vector<cli::Command> all_programs() {
    // clang-format off
    return {
        {"operf", "", run_operf},
        {"opreport", "", cli::run_report},
        {"opannotate", "", cli::run_annotate},
        {"oparchive", "", cli::run_archive},
        {"ocount", "", cli::run_count},
        {"opgprof", "", cli::run_opgprof},
        {"ophelp", "", cli::run_list},
        {"opcontrol", "", run_opcontrol},
    };
    // clang-format on
}

}  // namespace dcprof::oprofile
