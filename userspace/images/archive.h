// SPDX-License-Identifier: GPL-2.0-or-later
// A recording with the binaries and debug information that it needs: one file, or a folder.
//
//     dcprof.data          the recording
//     images/FOLDER/NAME   as in the file store
//
// The file is a .tar.zst of that folder. Each member is a zstd frame of its own, so that a report
// unpacks only those that it uses. Documentation/file-format.md has the details.
#pragma once

#include <zstd.h>

#include <cerrno>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/file.h"
#include "binary/mapped_file.h"

struct archive;

namespace dcprof::images {

/// Thread-safe. Reading it writes to no path: a member is unpacked into a file without a name.
class Archive {
public:
    static constexpr const char* kRecording = "dcprof.data";

    /// By its magic, or by the layout of a folder.
    static bool is_at(const std::string& path);

    static bool is_file(int fd);
    /// Whether a file that begins so is compressed as an archive is.
    static bool is_compressed(Bytes start);

    /// Throws an Error if it is no archive, or is cut short.
    explicit Archive(std::string path);

    const std::string& path() const { return path_; }
    /// Empty, with errno set, if there is no such member (ENOENT) or it cannot be unpacked.
    Fd open(const std::string& name) const;
    /// The names in images/FOLDER.
    std::vector<std::string> list(const std::string& folder) const;

private:
    struct Member {
        Bytes frame;
        uint64_t size = 0;
    };

    void read_index();
    void read_format1_index();
    void add_member(std::string name, Member member, Bytes header);
    [[noreturn]] void refuse(Bytes member, const std::string& cause) const;
    [[noreturn]] void fail_cut_short() const;

    std::string path_;
    std::optional<binary::MappedFile> file_;  ///< None for a folder.
    bool is_tar_ = false;
    std::map<std::string, Member> members_;
};

/// Writes the file form. Failures are Errors that name `path`.
class ArchiveWriter {
public:
    ArchiveWriter(int fd, std::string path);
    ArchiveWriter(ArchiveWriter&&) = delete;

    void add(const std::string& name, Bytes contents);
    void finish();

private:
    bool compress(Bytes bytes, bool ends_frame);
    void end_frame(bool is_whole);

    int fd_;
    std::string path_;
    int cause_ = EIO;
    std::shared_ptr<ZSTD_CCtx> zstd_;
    std::vector<std::byte> piece_;
    std::shared_ptr<archive> tar_;
};

/// Puts a member into the folder form. It follows no symlink below `folder`.
void write_member(int folder, const std::string& name, Bytes contents);

}  // namespace dcprof::images
