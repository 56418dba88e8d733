// SPDX-License-Identifier: GPL-2.0-or-later
// Tells what an input is, and hands it to its reader.
#include "cli/input.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "collect/collector.h"
#include "fleet/address.h"
#include "images/archive.h"
#include "images/file_finder.h"
#include "source/perfdata/reader.h"
#include "store/block_file.h"
#include "store/catalog_feed.h"
#include "store/catalog_log.h"
#include "store/reader.h"

namespace dcprof::cli {
namespace {

struct OpenInput {
    Fd file;
    std::string name;
    std::array<std::byte, store::kMagic.size()> magic{};  ///< It has been read already.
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

/// Nothing if a recorder has just removed the file from its folder.
std::optional<OpenInput> open_and_check(const InputFile& input, images::ImageCache& images) {
    const std::string& path = input.path;
    if (fleet::is_url(path)) {
        fail_usage("this command reads files; for what a store holds, use dcprof report");
    }
    OpenInput opened{.name = path == "-" ? "standard input" : path};
    if (input.is_from_folder) {
        opened.file = open_regular_file(path);
        if (!opened.file && errno == ENOENT) {
            return std::nullopt;
        }
    } else if (path != "-" && images::Archive::is_at(path)) {
        opened.file = images.finder().store().add_archive(path).open(images::Archive::kRecording);
        if (!opened.file) {
            fail("cannot unpack the recording of {}: {}; copy or make it again", path,
                 error_text(errno));
        }
    }
    opened.file = opened.file ? std::move(opened.file) : open_input(path);
    const ssize_t count = read_fully(opened.file.get(), opened.magic);
    if (count < 0) {
        fail("cannot read {}: {}", opened.name, error_text(errno));
    }
    if (images::Archive::is_compressed(opened.magic)) {
        fail(
            "{} is cut short, or is no archive; if it is a compressed recording, unpack it with "
            "zstd -d",
            opened.name);
    }
    if (count != std::ssize(opened.magic) ||
        !(store::is_recording(opened.magic) || source::is_perf_data(opened.magic))) {
        fail("{} is {}; make one with dcprof record", opened.name,
             count == 0 ? "empty, so it is no recording" : "neither a recording nor a perf.data");
    }
    return opened;
}

void log_perf_data(OpenInput input, const collect::CollectorOptions& options,
                   images::ImageCache& images, store::BlockSink& sink, Notices& notices) {
    std::optional<collect::Collector> collector;
    std::optional<perf::Resolver> resolver;
    const auto make_resolver = [&](const Session& session) -> perf::Resolver& {
        return resolver.emplace(collector.emplace(options, session, images, sink));
    };
    source::read_perf_data(std::move(input.file), input.magic, input.name, make_resolver, notices);
}

}  // namespace

bool is_input_file(const std::string& path) {
    std::array<std::byte, store::kMagic.size()> magic{};
    const Fd file = open_regular_file(path);
    return file && read_fully(file.get(), magic) > 0 &&
           (store::is_recording(magic) || source::is_perf_data(magic) ||
            images::Archive::is_at(path));
}

void read_input(const InputFile& input, images::ImageCache& images, Catalog& catalog,
                SampleSink& sink, Notices& notices, const store::ReadOptions& options) {
    std::optional<OpenInput> opened = open_and_check(input, images);
    if (opened && store::is_recording(opened->magic)) {
        store::read_recording(opened->file.get(), opened->magic, opened->name, catalog, sink,
                              notices, options);
    } else if (opened) {
        options.on_stream(0);
        store::CatalogFeed feed(catalog, sink);
        log_perf_data(std::move(*opened), {.is_stored = false}, images, feed, notices);
    }
}

void read_input(const InputFile& input, analysis::Profile& profile, Notices& notices,
                store::ReadOptions options) {
    options.on_stream = [&](Nanoseconds began) { profile.begin_part(began); };
    read_input(input, profile.images(), profile.catalog(), profile, notices, options);
}

void log_input(const InputFile& input, images::ImageCache& images, store::BlockSink& sink,
               Notices& notices) {
    std::optional<OpenInput> opened = open_and_check(input, images);
    if (opened && store::is_recording(opened->magic)) {
        Catalog catalog;
        SampleList list;
        store::read_recording(opened->file.get(), opened->magic, opened->name, catalog, list,
                              notices);
        store::log_samples(catalog, list, sink);
    } else if (opened) {
        log_perf_data(std::move(*opened), {.keep_copies = true}, images, sink, notices);
    }
}

}  // namespace dcprof::cli
