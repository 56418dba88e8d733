// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a perf.data, in any of its forms, as a source of traces.
#pragma once

#include <string>

#include "base/notices.h"
#include "source/decode/resolver.h"

namespace dcprof::source {

bool is_perf_data(Bytes first_eight_bytes);

/// Gives where the records go. It is called once, when the file has described its session.
using MakeResolver = std::function<perf::Resolver&(const Session& session)>;

/// A regular file is read from its start. For a pipe, `already_read` is what the caller took from
/// it to tell the format. `name` is for messages, and its folder is where the other files of
/// `perf record --threads` lie: such a recording is read by passing its "data" file.
///
/// A file that is cut or damaged gives its whole records and a warning. One whose header cannot
/// be read gives an Error with the offset and the cause.
void read_perf_data(Fd file, Bytes already_read, const std::string& name,
                    const MakeResolver& make_resolver, Notices& notices);

}  // namespace dcprof::source
