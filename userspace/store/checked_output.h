// SPDX-License-Identifier: GPL-2.0-or-later
// Writes a recording's bytes, and notices what write(2) does not report: that a file was
// truncated meanwhile, or that a pipe's reader has stalled while the user wants the recorder to
// end.
#pragma once

#include <string>

#include "base/bytes.h"
#include "base/file.h"

namespace dcprof::store {

class CheckedOutput {
public:
    /// Does not own `fd`. `name` is what an error calls the file.
    CheckedOutput(int fd, std::string name);

    /// Failure is an Error.
    void write(Bytes bytes);
    /// From now on a stalled reader is given up, as it is while a signal to stop is pending.
    void hurry() { hurries_ = true; }

private:
    void wait_for_room() const;

    int fd_;
    std::string name_;
    bool is_file_ = false;
    bool hurries_ = false;
    off_t size_ = 0;  ///< Of a file, after the last write.
};

/// Opens a FIFO for writing once it has a reader. Gives up, with EINTR, on a signal to stop.
Fd open_fifo(const std::string& path);

}  // namespace dcprof::store
