// SPDX-License-Identifier: GPL-2.0-or-later
// The DWARF sections of a file, ready to read: inflated, and relocated if it is a kernel module.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/notices.h"
#include "binary/decompress.h"

namespace dcprof::binary {

/// Those that names and lines need. Locations and macros, half of the bytes, are never touched.
enum class Debug : uint8_t {
    info,
    abbrev,
    str,
    line_str,
    str_offsets,
    addr,
    line,
    aranges,
    ranges,
    rnglists,
    frame
};
constexpr size_t kDebugSections = static_cast<size_t>(Debug::frame) + 1;
/// Each without ".debug_".
constexpr std::array<std::string_view, kDebugSections> kDebugSectionNames = {
    "info", "abbrev",  "str",    "line_str", "str_offsets", "addr",
    "line", "aranges", "ranges", "rnglists", "frame"};

struct SectionSet : std::array<Bytes, kDebugSections> {
    Bytes& operator[](Debug which) { return at(static_cast<size_t>(which)); }
    Bytes operator[](Debug which) const { return at(static_cast<size_t>(which)); }
};

/// Tells the user, once, that debug information is there and cannot be read.
class Unreadable {
public:
    /// `loss` is what the image at `path` lacks for that.
    Unreadable(Notices& notices, std::string path, std::string_view loss)
        : notices_(notices), path_(std::move(path)), loss_(loss) {}

    void report(std::string_view cause);
    /// The user has been told of a cause from which more failures will follow.
    void silence() { is_told_ = true; }

private:
    Notices& notices_;
    std::string path_;
    std::string_view loss_;
    std::atomic<bool> is_told_ = false;
};

class DebugSections {
public:
    /// `suffix` is ".dwo" for split debug information. .debug_frame is read only if asked for
    /// alone.
    DebugSections(std::shared_ptr<ElfFile> file, BlobCache& store, Unreadable& unreadable,
                  std::string_view suffix = {}, std::optional<Debug> only = {});

    const SectionSet& all() const { return sections_; }
    const std::shared_ptr<ElfFile>& file() const { return file_; }
    /// The contents of any section of the file. Empty if they are corrupt.
    Bytes contents(const Section& section);

    bool intact() const;
    /// Takes their pages out of the resident set. They come back when they are next read.
    void release() const;

private:
    std::span<std::byte> allocate(size_t size);
    std::span<std::byte> copy_of(Bytes bytes);
    Bytes inflated(const CompressedSection& packed);
    Bytes relocated(const Section& section, Bytes bytes);

    std::shared_ptr<ElfFile> file_;
    BlobCache& store_;
    Unreadable& unreadable_;
    SectionSet sections_{};
    std::vector<Blob> blobs_;
    std::vector<std::vector<std::byte>> buffers_;
    std::vector<MemoryMap> large_buffers_;
};

}  // namespace dcprof::binary
