// SPDX-License-Identifier: GPL-2.0-or-later
// The header of a perf.data, and the sections that it points to.
//
//     file:  header | ids | attrs | records | table of features | features
//     pipe:  magic and size | records
#pragma once

#include "source/perfdata/description.h"
#include "source/perfdata/input.h"

namespace dcprof::source::perfdata {

/// The magic and the header's size, which are all the header that a pipe has.
struct Preamble {
    static constexpr size_t kSize = 16;

    bool foreign = false;  ///< In the other byte order.
    uint64_t header_size = 0;

    bool is_pipe() const { return header_size == kSize; }
};

// The Errors of these give the offset and the cause, and leave the file's name to the caller.

Preamble parse_preamble(Bytes bytes);

struct FileSections {
    Section records;          ///< As far as the file reaches.
    bool unfinished = false;  ///< The recorder never wrote how long they are.
    bool records_cut = false;
    std::string feature_problem;  ///< What is wrong with the first feature that was not read.
};

FileSections read_sections(int fd, uint64_t file_size, const Preamble& preamble,
                           Description& description);

}  // namespace dcprof::source::perfdata
