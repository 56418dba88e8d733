// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof info: what a recording or a perf.data holds.
#include "base/error.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/results.h"
#include "report/formats.h"

namespace dcprof::cli {

int run_info(const Dialect& dialect, const Arguments& arguments, Console& console) {
    std::vector<std::string> inputs;
    std::string format = "text";
    Options options(
        dialect.program,
        "Print what a recording or a perf.data holds: machine, command, events, losses, "
        "and images with their build ids.",
        "  dcprof info\n"
        "  dcprof info --format json perf.data\n");
    options.choice("--format", {"text", "json"}, format, "How to print it (default text)");
    options.repeated("-i,--input", "FILE", inputs, "The same as FILE");
    options.words("FILE", inputs, "What to read (default dcprof.data); - for standard input");
    options.parse(arguments);
    if (inputs.size() > 1) {
        fail_usage("info takes one file, and got {}", inputs.size());
    }

    Catalog catalog;
    analysis::Inventory inventory(catalog);
    images::ImageCache images({}, console);
    for (const InputFile& file :
         list_inputs({inputs.empty() ? kDefaultRecording : inputs.front()}, console)) {
        read_input(file, images, catalog, inventory, console, {.on_stream = [&](Nanoseconds began) {
                       inventory.timeline().begin_part(began);
                   }});
    }
    inventory.timeline().end_part();

    const auto write =
        format == "json" ? report::write_inventory_json : report::write_inventory_text;
    Results results("");
    write(inventory, results.output());
    results.output().flush();
    return 0;
}

}  // namespace dcprof::cli
