// SPDX-License-Identifier: GPL-2.0-or-later
// The programs that differ from dcprof's commands in their defaults and a few options.
#include "oprofile/programs.h"

#include "base/error.h"
#include "cli/archive.h"
#include "cli/export.h"
#include "cli/list.h"

namespace dcprof::oprofile {
namespace {

int run_oparchive(const cli::Dialect& dialect, const cli::Arguments& arguments,
                  cli::Console& console) {
    cli::Options options(dialect.program, cli::ArchiveRequest::kDescription,
                         "  oparchive -o kept && opreport -l archive:kept\n");
    cli::ArchiveRequest request;
    options.value("-o,--output-directory", "DIR", request.folder,
                  "Write the archive as a folder, unpacked");
    request.declare(options);
    cli::Selection selection(options, dialect);
    if (!selection.parse(arguments)) {
        return 0;
    }
    if (request.folder.empty() && !request.lists) {
        fail_usage("give either --output-directory or --list-files");
    }
    return request.carry_out(selection, console);
}

int run_opgprof(const cli::Dialect& dialect, const cli::Arguments& arguments,
                cli::Console& console) {
    cli::Options options(dialect.program, "Write the samples of one binary for gprof.",
                         "  opgprof ./app && gprof -p ./app\n");
    cli::ExportRequest request{.format = "gmon", .path = "gmon.out"};
    options.value("-o,--output-filename", "FILE", request.path, "Write here, and not to gmon.out");
    add_gmon_threshold(options, request, "Leave out functions with a smaller share");
    cli::Selection selection(options, dialect);
    return selection.parse(arguments) ? carry_out(request, selection, console) : 0;
}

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

}  // namespace

int run_ophelp(const cli::Dialect& dialect, const cli::Arguments& arguments,
               cli::Console& console) {
    return list_events(dialect, write_ophelp_list, arguments, console);
}

std::vector<cli::Command> all_programs() {
    // clang-format off
    return {
        {"operf", "", run_operf},
        {"opreport", "", cli::run_report},
        {"opannotate", "", cli::run_annotate},
        {"oparchive", "", run_oparchive},
        {"ocount", "", cli::run_count},
        {"opgprof", "", run_opgprof},
        {"ophelp", "", run_ophelp},
        {"opcontrol", "", run_opcontrol},
    };
    // clang-format on
}

cli::Dialect dialect_of(std::string_view program) {
    return {.program = std::string(program),
            .help_names = "-?,-h,--help,--usage",
            .has_version_flag = true,
            .reads_session = true,
            .guesses = false,
            .heading_has_trust = false};
}

}  // namespace dcprof::oprofile
