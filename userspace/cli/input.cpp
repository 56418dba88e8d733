// SPDX-License-Identifier: GPL-2.0-or-later
// Tells what an input is, and hands it to its reader.
#include "cli/input.h"

#include <fcntl.h>
#include <sys/stat.h>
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
#include "store/rotating_folder.h"

namespace dcprof::cli {
namespace {

struct Reading {
    binary::ImageCache& images;
    Catalog& catalog;
    SampleSink& sink;
    Notices& notices;
    const InputOptions& options;

    void read_file(Fd file, const std::string& name) const;
    void read_folder(const std::string& path) const;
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
        store::read_recording(file.get(), start, name, catalog, sink, notices);
    } else if (start.size() == magic.size() && source::is_perf_data(start)) {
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

void Reading::read_folder(const std::string& path) const {
    const std::vector<store::RotatedFile> files = store::list_rotated_files(path);
    if (files.empty()) {
        // perf record --threads writes a folder, with the header in a file of this name.
        Fd header = open_regular_file(path + "/data");
        if (!header) {
            fail(
                "{} is a folder without recordings; name a file, or the folder of dcprof record "
                "--rotate",
                path);
        }
        read_file(std::move(header), path + "/data");
    }
    for (size_t i = 0; i < files.size(); ++i) {
        // Samples arrive a little late, so a file can hold some from before it was begun.
        const bool too_old = i + 1 < files.size() && files[i + 1].begun < options.since;
        const bool too_new = files[i].begun > kSecond && files[i].begun - kSecond > options.until;
        if (too_old || too_new) {
            continue;
        }
        Fd file = open_regular_file(files[i].path);
        if (file || errno != ENOENT) {  // Else the recorder has just let it go.
            read_file(file ? std::move(file) : open_input(files[i].path), files[i].path);
        }
    }
}

}  // namespace

bool is_input_file(const std::string& path) {
    std::array<std::byte, store::kMagic.size()> magic{};
    const Fd file = open_regular_file(path);
    return file && read_fully(file.get(), magic) > 0 &&
           (store::is_recording(magic) || source::is_perf_data(magic) ||
            binary::Archive::is_at(path));
}

void read_input(const std::string& path, binary::ImageCache& images, Catalog& catalog,
                SampleSink& sink, Notices& notices, const InputOptions& options) {
    const Reading reading{images, catalog, sink, notices, options};
    Fd file = open_input(path);
    struct stat status {};
    if (path != "-" && binary::Archive::is_at(path)) {
        reading.read_archive(path);
    } else if (::fstat(file.get(), &status) == 0 && S_ISDIR(status.st_mode)) {
        reading.read_folder(path);
    } else {
        reading.read_file(std::move(file), path == "-" ? "standard input" : path);
    }
}

}  // namespace dcprof::cli
