// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof import: makes a recording, which stands alone, of a perf.data.
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "store/recording_file.h"

namespace dcprof::cli {

int run_import(const Dialect& dialect, const Arguments& arguments, Console& console) {
    std::vector<std::string> inputs;
    std::string output = kDefaultRecording;
    images::SearchPaths paths;
    Options options(dialect.program,
                    "Make a recording of a perf.data. It keeps the names of its functions when the "
                    "binaries change or it is moved to another machine.",
                    "  dcprof import perf.data\n"
                    "  perf record -g -o - -- ./app | dcprof import -o app.data -\n");
    options.value("-o,--output", "FILE", output,
                  "Where to write; an earlier file is kept as FILE.old (default dcprof.data)");
    options.list("-p,--image-path", "DIR", paths.image_folders, "Also look for binaries here");
    options.value("-R,--root", "DIR", paths.root, "Look for binaries under this root");
    options.value("--vmlinux", "FILE", paths.vmlinux, "The kernel that was recorded");
    options.repeated("-i,--input", "FILE", inputs, "The same as FILE");
    options.words("FILE", inputs, "What to read (default perf.data); several are merged");
    options.parse(arguments);
    if (inputs.empty()) {
        inputs.emplace_back("perf.data");
    }

    store::RecordingFile file(output);
    images::ImageCache images(paths, console);
    uint64_t samples = 0;
    uint64_t bytes = 0;
    // A stream for each, since each has a clock of its own.
    for (const InputFile& input : list_inputs(inputs, console)) {
        store::BlockFile blocks(file.fd(), file.path());
        log_input(input, images, blocks, console);
        blocks.finish();
        samples += blocks.traces_written();
        bytes += blocks.bytes_written();
    }
    file.publish();
    console.notice(
        fmt::format("wrote {} samples to {} ({})", samples, file.path(), format_size(bytes)));
    return 0;
}

}  // namespace dcprof::cli
