// SPDX-License-Identifier: GPL-2.0-or-later
// The input of every reading command: a recording or a perf.data, told by its magic.
#pragma once

#include <string>

#include "base/notices.h"
#include "cli/input_list.h"
#include "images/image_cache.h"
#include "model/sample.h"
#include "store/block.h"
#include "store/reader.h"

namespace dcprof::cli {

constexpr const char* kDefaultRecording = "dcprof.data";

/// Whether the path is of a regular file that is a recording, an archive or a perf.data.
bool is_input_file(const std::string& path);

/// Adds what the input defines to `catalog`, and passes its samples to `sink`. Reading several
/// inputs into one catalog merges them. A partly readable input gives a warning, and an
/// unreadable one an Error.
void read_input(const InputFile& input, images::ImageCache& images, Catalog& catalog,
                SampleSink& sink, Notices& notices, const store::ReadOptions& options = {});

/// Writes the input as a log. The binaries that a perf.data refers to go into the cache.
void log_input(const InputFile& input, images::ImageCache& images, store::BlockSink& sink,
               Notices& notices);

}  // namespace dcprof::cli
