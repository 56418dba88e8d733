// SPDX-License-Identifier: GPL-2.0-or-later
// Tells what an input is, and hands it to its reader.
#include "cli/input.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "binary/archive.h"
#include "binary/file_finder.h"
#include "collect/collector.h"
#include "source/perfdata/reader.h"
#include "store/chunk.h"
#include "store/reader.h"

namespace dcprof::cli {
namespace {

struct Reading {
    binary::ImageCache& images;
    Catalog& catalog;
    SampleSink& sink;
    Notices& notices;
    const InputOptions& options;

    void read_file(Fd file, const std::string& name) const;
    void read_archive(const std::string& path) const;
};

Fd open_input(const std::string& path) {
    Fd file = path == "-" ? Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0))
                          : open_file(path, O_RDONLY | O_NOCTTY);
    if (!file) {
        const int cause = errno;
        fail("cannot open {}: {}{}", path, error_text(cause),
             cause == ENOENT   ? "; name a recording or a perf.data, or make one with dcprof record"
             : cause == EACCES ? "; a recording is private to the user who made it"
                               : "");
    }
    return file;
}

void Reading::read_file(Fd file, const std::string& name) const {
    std::array<std::byte, store::kMagic.size()> magic{};
    const ssize_t count = read_fully(file.get(), magic);
    if (count < 0) {
        fail("cannot read {}: {}", name, error_text(errno));
    }
    const Bytes start = Bytes(magic).first(static_cast<size_t>(count));
    if (store::is_recording(start)) {
        store::read_recording(file.get(), start, name, catalog, sink, notices, options.on_part);
    } else if (start.size() == magic.size() && source::is_perf_data(start)) {
        options.on_part();
        const auto collector = collect::Collector::create({.keep_copies = options.keep_copies},
                                                          images, catalog, sink, notices);
        source::read_perf_data(std::move(file), start, name, *collector, notices);
        collector->finish(0);
    } else {
        fail(
            "{} is {}; make one with dcprof record", name,
            start.empty() ? "empty, so it is no recording" : "neither a recording nor a perf.data");
    }
}

void Reading::read_archive(const std::string& path) const {
    Fd file = images.finder().store().add_archive(path).open(binary::Archive::kRecording);
    if (!file) {
        fail("cannot unpack the recording of {}: {}; copy or make it again", path,
             error_text(errno));
    }
    read_file(std::move(file), path);
}

}  // namespace

bool is_input_file(const std::string& path) {
    std::array<std::byte, store::kMagic.size()> magic{};
    const Fd file = open_regular_file(path);
    return file && read_fully(file.get(), magic) > 0 &&
           (store::is_recording(magic) || source::is_perf_data(magic) ||
            binary::Archive::is_at(path));
}

void read_input(const InputFile& input, binary::ImageCache& images, Catalog& catalog,
                SampleSink& sink, Notices& notices, const InputOptions& options) {
    const Reading reading{images, catalog, sink, notices, options};
    const std::string& path = input.path;
    if (input.is_from_folder) {
        Fd file = open_regular_file(path);
        if (file || errno != ENOENT) {  // Else the recorder has just let it go.
            reading.read_file(file ? std::move(file) : open_input(path), path);
        }
    } else if (path != "-" && binary::Archive::is_at(path)) {
        reading.read_archive(path);
    } else {
        reading.read_file(open_input(path), path == "-" ? "standard input" : path);
    }
}

}  // namespace dcprof::cli
