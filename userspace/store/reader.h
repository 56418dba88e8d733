// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a recording as a stream of samples.
#pragma once

#include <functional>
#include <string>

#include "base/notices.h"
#include "model/sample.h"

namespace dcprof::store {

/// Reads from where `fd` stands, after the bytes that the caller has `already_read`. Whatever is
/// whole in a cut or damaged recording is passed on, with a warning. `on_segment` is called before
/// the catalog or the sink gets anything of a segment.
void read_recording(
    int fd, Bytes already_read, const std::string& name, Catalog& catalog, SampleSink& sink,
    Notices& notices, const std::function<void()>& on_segment = [] {});

}  // namespace dcprof::store
