// SPDX-License-Identifier: GPL-2.0-or-later
// The file that a recording goes to, and what becomes of the one that was there.
#pragma once

#include <optional>
#include <string>

#include "base/draft_file.h"
#include "store/block_file.h"

namespace dcprof::store {

/// What a new file may take the place of, beside an empty one.
struct FileKind {
    const char* name;
    bool (*is_one)(int fd);
};

bool is_recording_file(int fd);

constexpr FileKind kRecordingKind{"recording", is_recording_file};

/// Making one proves that the output can be written, and changes nothing at `path`. Only
/// publish() does, so a recording that fails to start leaves the earlier one as it was.
class RecordingFile {
public:
    /// `path` may be "-" for standard output, or a device or FIFO. An earlier file is kept as
    /// `previous_path`; if that is empty, as `path` with ".old". It is an Error if that would
    /// move or replace a file of another kind.
    explicit RecordingFile(std::string path, std::string previous_path = {},
                           FileKind kind = kRecordingKind);
    /// Adds a stream to the recording at `path`, or starts one if there is none.
    static RecordingFile appending(const std::string& path);

    void publish();
    /// For a caller that will publish to this path more than once: checks now that the earlier
    /// file can then be kept.
    void check_previous() const;
    /// Whether the published file has since been removed or replaced.
    bool is_removed() const;
    /// It is an Error if so.
    void check_not_removed() const;

    int fd() const { return draft_ ? draft_->fd() : fd_.get(); }
    const std::string& path() const { return path_; }

private:
    RecordingFile() = default;

    /// Returns whether there is an earlier file to keep.
    bool check_earlier() const;

    std::string path_;
    std::string previous_path_;
    FileKind kind_ = kRecordingKind;
    std::optional<DraftFile> draft_;  ///< Unless it is written in place, through `fd_`.
    Fd fd_;
    bool is_published_ = false;
};

/// Whether a recorder has the file open.
bool is_being_written(int fd);

}  // namespace dcprof::store
