// SPDX-License-Identifier: GPL-2.0-or-later
// Fetches files by build id from the servers in $DEBUGINFOD_URLS, and from no others.
#pragma once

#include <mutex>
#include <string>

#include "base/file.h"
#include "base/notices.h"

namespace dcprof::images {

/// Thread-safe. After one time-out it asks no more, so a dead server costs a report one wait.
class Debuginfod {
public:
    enum class Kind : uint8_t { debug_file, executable };

    explicit Debuginfod(Notices& notices) : notices_(notices) {}

    /// `label` is what a notice calls the file. The caller checks what it gets.
    Fd fetch(Kind kind, const std::string& build_id, const std::string& label);

private:
    Notices& notices_;
    std::mutex mutex_;
    bool given_up_ = false;
};

}  // namespace dcprof::images
