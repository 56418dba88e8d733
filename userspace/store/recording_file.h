// SPDX-License-Identifier: GPL-2.0-or-later
// The file that a recording goes to, and what becomes of the one that was there.
#pragma once

#include <string>

#include "base/file.h"

namespace dcprof::store {

/// Making one proves that the output can be written, and changes nothing at `path`. Only
/// publish() does, so a recording that fails to start leaves the earlier one as it was.
class RecordingFile {
public:
    /// `path` may be "-" for standard output, or a device or FIFO. An earlier file is kept as
    /// `previous_path`; if that is empty, as `path` with ".old".
    explicit RecordingFile(std::string path, std::string previous_path = {});
    /// Adds segments to the recording at `path`, or starts one if there is none.
    static RecordingFile appending(const std::string& path);

    RecordingFile(RecordingFile&& other) noexcept;
    RecordingFile& operator=(RecordingFile&&) = delete;
    ~RecordingFile();

    void publish();

    int fd() const { return fd_.get(); }
    const std::string& path() const { return path_; }

private:
    RecordingFile() = default;

    std::string path_;
    std::string previous_path_;
    std::string draft_path_;  ///< Until it is published.
    Fd fd_;
};

/// Whether a recorder has the file open.
bool is_being_written(int fd);

}  // namespace dcprof::store
