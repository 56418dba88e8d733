// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a recording as a stream of samples.
#pragma once

#include <functional>
#include <string>

#include "base/notices.h"
#include "model/sample.h"

namespace dcprof::store {

struct ReadOptions {
    /// Blocks of traces that lie wholly outside these Unix times are skipped.
    TimeRange times;
    std::function<void(TimeRange)> on_skipped = [](TimeRange /*times*/) {};
    /// Called before the catalog or the sink gets anything of a stream, with the Unix time at which
    /// that began, or 0.
    std::function<void(Nanoseconds began)> on_stream = [](Nanoseconds /*began*/) {};
};

/// Reads from where `fd` stands, after the bytes that the caller has `already_read`. Whatever is
/// whole in a cut or damaged recording is passed on, with a warning.
void read_recording(int fd, Bytes already_read, const std::string& name, Catalog& catalog,
                    SampleSink& sink, Notices& notices, const ReadOptions& options = {});

/// The Unix times within which all samples of a regular file lie, from its first and its last
/// header. It is all of time unless the file is one finished stream.
TimeRange times_of_recording(int fd);

}  // namespace dcprof::store
