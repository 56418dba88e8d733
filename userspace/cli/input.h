// SPDX-License-Identifier: GPL-2.0-or-later
// The input of every reading command: a recording or a perf.data, told by its magic.
#pragma once

#include <string>

#include "analysis/profile.h"
#include "base/notices.h"
#include "store/block.h"
#include "store/reader.h"

namespace dcprof::cli {

constexpr const char* kDefaultRecording = "dcprof.data";

struct InputFile {
    std::string path;  ///< May also be "-", a pipe, or an archive's folder.
    size_t input = 0;  ///< The position of the name that led to it.
    bool is_from_folder = false;
};

/// A folder gives the recordings and perf.data files in it and below it, whatever their names. If
/// the filter selects by time, they come oldest first, and without those that lie wholly outside.
/// A file that is named twice, or whose bytes another file begins with, is listed once.
std::vector<InputFile> list_inputs(const std::vector<std::string>& names, Notices& notices,
                                   const analysis::Filter& filter = {});

/// Whether the path is of a regular file that is a recording, an archive or a perf.data.
bool is_input_file(const std::string& path);

/// Adds what the input defines to `catalog`, and passes its samples to `sink`. Reading several
/// inputs into one catalog merges them. A partly readable input gives a warning, and an
/// unreadable one an Error.
void read_input(const InputFile& input, images::ImageCache& images, Catalog& catalog,
                SampleSink& sink, Notices& notices, const store::ReadOptions& options = {});
void read_input(const InputFile& input, analysis::Profile& profile, Notices& notices,
                store::ReadOptions options = {});

/// Writes the input as a log. The binaries that a perf.data refers to go into the cache.
void log_input(const InputFile& input, images::ImageCache& images, store::BlockSink& sink,
               Notices& notices);

}  // namespace dcprof::cli
