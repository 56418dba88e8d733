// SPDX-License-Identifier: GPL-2.0-or-later
// The input of every reading command: a recording or a perf.data, told by its magic.
#pragma once

#include <functional>
#include <string>

#include "base/notices.h"
#include "binary/image_cache.h"
#include "cli/input_list.h"
#include "model/sample.h"

namespace dcprof::cli {

constexpr const char* kDefaultRecording = "dcprof.data";

struct InputOptions {
    /// Called before each segment of a recording, and before a perf.data.
    std::function<void()> on_part = [] {};
    bool keep_copies = false;  ///< Put the binaries that a perf.data refers to into the cache.
};

/// Whether the path is of a regular file that is a recording, an archive or a perf.data.
bool is_input_file(const std::string& path);

/// Adds what the input defines to `catalog`, and passes its samples to `sink`. Reading several
/// inputs into one catalog merges them. A partly readable input gives a warning, and an
/// unreadable one an Error.
void read_input(const InputFile& input, binary::ImageCache& images, Catalog& catalog,
                SampleSink& sink, Notices& notices, const InputOptions& options = {});

}  // namespace dcprof::cli
