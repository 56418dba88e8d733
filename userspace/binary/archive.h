// SPDX-License-Identifier: GPL-2.0-or-later
// A recording with the binaries and debug information that it needs: one file, or a folder.
//
//     dcprof.data          the recording
//     images/FOLDER/NAME   as in the file store
//
// The file is "DCPROFAR", a 32-bit version, and members: the sizes of the name (32 bits), of the
// contents and of their zstd frame (64 bits each), then the name and the frame. A member without
// a name ends it. Numbers are little-endian.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/file.h"

namespace dcprof::binary {

/// Thread-safe. Reading it writes to no path: a member is unpacked into a file without a name.
class Archive {
public:
    static constexpr const char* kRecording = "dcprof.data";

    /// By its magic, or by the layout of a folder.
    static bool is_at(const std::string& path);

    /// Throws an Error if it is no archive, or is cut short.
    explicit Archive(std::string path);

    const std::string& path() const { return path_; }
    /// Empty, with errno set, if there is no such member (ENOENT) or it cannot be unpacked.
    Fd open(const std::string& name) const;
    /// The names in images/FOLDER.
    std::vector<std::string> list(const std::string& folder) const;

private:
    struct Member {
        uint64_t offset = 0;
        uint64_t packed_size = 0;
        uint64_t size = 0;
    };

    void read_index();
    bool unpack(const Member& member, int to) const;

    std::string path_;
    Fd file_;  ///< Empty for a folder.
    std::map<std::string, Member> members_;
};

/// Writes the file form to a descriptor that can seek. Failures are Errors that name `path`.
class ArchiveWriter {
public:
    ArchiveWriter(int fd, std::string path);

    void add(const std::string& name, Bytes contents);
    void finish();

private:
    void write(Bytes bytes);

    int fd_;
    std::string path_;
    uint64_t written_ = 0;
};

/// Puts a member into the folder form. It follows no symlink below `folder`.
void write_member(int folder, const std::string& name, Bytes contents);

}  // namespace dcprof::binary
