// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof import: makes a recording, which stands alone, of a perf.data.
#include <unistd.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "store/recording_file.h"
#include "store/writer.h"

namespace dcprof::cli {
namespace {

class CountingWriter final : public SampleSink {
public:
    explicit CountingWriter(store::Writer& writer) : writer_(writer) {}

    void on_aux(const AuxData& data) override { writer_.on_aux(data); }
    void on_samples(std::span<const Sample> samples) override {
        for (const Sample& sample : samples) {
            count_ += sample.from_group ? 0 : 1;
        }
        writer_.on_samples(samples);
    }

    uint64_t count() const { return count_; }

private:
    store::Writer& writer_;
    uint64_t count_ = 0;
};

}  // namespace

int run_import(const Arguments& arguments, Console& console) {
    std::vector<std::string> inputs;
    std::string output = kDefaultRecording;
    binary::SearchPaths paths;
    Options options("dcprof import",
                    "Make a recording of a perf.data. It keeps the names of its functions when the "
                    "binaries change or it is moved to another machine.",
                    "  dcprof import perf.data\n"
                    "  perf record -g -o - -- ./app | dcprof import -o app.data -\n");
    options.value("-o,--output", "FILE", output,
                  "Where to write; an earlier file is kept as FILE.old (default dcprof.data)");
    options.list("-p,--image-path", "DIR", paths.image_folders, "Also look for binaries here");
    options.value("-R,--root", "DIR", paths.root, "Look for binaries under this root");
    options.value("--vmlinux", "FILE", paths.vmlinux, "The kernel that was recorded");
    std::string named_input;
    options.value("-i,--input", "FILE", named_input, "The same as FILE");
    options.words("FILE", inputs, "What to read (default perf.data); several are merged");
    if (!options.parse(arguments)) {
        return 0;
    }
    if (!named_input.empty()) {
        inputs.push_back(named_input);
    }
    if (inputs.empty()) {
        inputs.emplace_back("perf.data");
    }

    store::RecordingFile file(output);
    binary::ImageCache images(paths, console);
    uint64_t samples = 0;
    uint64_t bytes = 0;
    // A segment for each, since each has a clock of its own.
    for (const InputFile& input : list_inputs(inputs, console)) {
        Catalog catalog;
        store::Writer writer(catalog, file.fd(), file.path());
        CountingWriter counted(writer);
        read_input(input, images, catalog, counted, console, {.keep_copies = true});
        writer.finish();
        samples += counted.count();
        bytes += writer.bytes_written();
    }
    file.publish();
    console.notice(
        fmt::format("wrote {} samples to {} ({})", samples, file.path(), format_size(bytes)));
    return 0;
}

}  // namespace dcprof::cli
