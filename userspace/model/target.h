// SPDX-License-Identifier: GPL-2.0-or-later
// Whose samples to keep.
#pragma once

#include <cstdint>
#include <vector>

namespace dcprof {

struct Target {
    enum class Kind : uint8_t {
        system,
        /// Running processes, with all their threads and descendants, present and future. One that
        /// loses its parent stays in.
        processes,
        threads,  ///< Running threads, and nothing that they start.
        user,     ///< Every process whose effective user is `uid`, except the recorder.
        command,  ///< Our child, which has yet to exec, and all its descendants.
    };

    Kind kind = Kind::system;
    std::vector<int> ids;  ///< Of the processes, the threads, or the command.
    uint32_t uid = 0;
};

}  // namespace dcprof
