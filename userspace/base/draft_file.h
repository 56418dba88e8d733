// SPDX-License-Identifier: GPL-2.0-or-later
// A file that gets its name only once it is written, so that it appears whole or not at all.
#pragma once

#include <string>

#include "base/file.h"

namespace dcprof {

/// Where the file system allows it, a draft has no name at all, and so even a kill leaves nothing.
class DraftFile {
public:
    /// Changes nothing at `path`. The result is empty, with errno set, on failure.
    DraftFile(std::string path, mode_t mode);
    DraftFile(DraftFile&& other) noexcept
        : path_(std::move(other.path_)),
          draft_path_(std::exchange(other.draft_path_, {})),
          fd_(std::move(other.fd_)) {}
    DraftFile& operator=(DraftFile&&) = delete;
    ~DraftFile();

    explicit operator bool() const { return static_cast<bool>(fd_); }
    /// For reading and writing. It stays open after publish().
    int fd() const { return fd_.get(); }

    /// Takes the place of whatever is at the path. Returns false, with errno set, on failure.
    [[nodiscard]] bool publish();

private:
    std::string path_;
    std::string draft_path_;  ///< Empty while it has no name, and once it is published.
    Fd fd_;
};

}  // namespace dcprof
