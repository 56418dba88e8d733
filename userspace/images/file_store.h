// SPDX-License-Identifier: GPL-2.0-or-later
// ELF files by their content, in the disk cache and in archives, and data derived from
// them. Nothing is believed before its hash has been checked.
//
// A content key is ID-SIZE-HASH, where ID is the build id or else the hash again. The file is
// images/ID/KEY.elf, or KEY.part if it is too large to keep whole. What belongs to that very
// file, such as its debug file, is in images/KEY/.
//
// In the cache, what came from a trusted file (see ElfFile) has ".trusted" in its name. Nothing
// else is ever taken in place of a trusted file, or found by build id alone.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "binary/file_parts.h"
#include "images/archive.h"
#include "images/disk_cache.h"

namespace dcprof::images {

struct KeyedFile {
    std::shared_ptr<binary::ElfFile> file;  ///< Null if `problem` says why.
    std::string key;
    Unnamed problem = Unnamed::named;
};

/// A file, and its name in an archive.
struct NamedFile {
    std::string name;
    std::shared_ptr<binary::ElfFile> file;
};

/// Thread-safe.
class FileStore final : public binary::BlobCache {
public:
    /// Past this size a file is copied, and hashed, only in part.
    static constexpr uint64_t kCopyLimit = 128 * kMiB;

    /// Whose files to take from the cache. An archive's are always taken, and never trusted.
    enum class Owners : uint8_t { trusted, any };

    explicit FileStore(Notices& notices);

    /// Call it before other threads use the store.
    const Archive& add_archive(const std::string& path);
    /// images/FOLDER/NAME from the first archive that has it.
    Fd open_archived(const std::string& folder, const std::string& name);

    /// Whether text from a recording is a key or a build id, and so safe to use in a path.
    static bool is_key(std::string_view text);
    static bool is_build_id(std::string_view text);
    static std::string id_of(const std::string& key) { return key.substr(0, key.find('-')); }
    static std::string key_of(const binary::ElfFile& file);
    /// The folder for what was found beside one copy of a file, and holds for that path alone.
    static std::string folder_of_copy(const ImageInfo& image);
    /// Where fetch() would look for it. `folder` is by default its id.
    static NamedFile as_entry(std::shared_ptr<binary::ElfFile> file,
                              const std::string& folder = {});

    /// Maps the file itself.
    KeyedFile identify(int fd);
    /// Maps a copy, which is in `folder` (by default its id) or, failing that, in memory.
    KeyedFile keep(int fd, const std::string& path, const std::string& folder = {});
    /// Writes out a file that is mapped already.
    void keep(const KeyedFile& mapped);

    KeyedFile fetch(const std::string& folder, const std::string& key, Owners owners);
    std::vector<KeyedFile> fetch_all(const std::string& folder, Owners owners,
                                     const std::string& but_key = {});
    const std::string& boot_id() const { return boot_id_; }
    DiskCache& cache() { return cache_; }

    binary::Blob load_blob(const std::string& folder, const std::string& name) override;
    binary::Blob store_blob(const std::string& folder, const std::string& name, uint64_t size,
                            const std::function<bool(const Write&)>& produce) override;
    binary::Blob store_blob(const std::string& folder, const std::string& name, Bytes bytes);

private:
    std::optional<uint64_t> hash_once(int fd, const std::vector<binary::FileRange>& ranges);
    KeyedFile checked(const Fd& file, const std::string& key, bool whole, bool trusted);
    KeyedFile copy(int fd, const KeyedFile& original, const binary::Stamp& stamp,
                   const std::string& folder);
    std::shared_ptr<binary::ElfFile> copy_to_memory(int fd, const binary::ElfFile& original);

    Notices& notices_;
    DiskCache cache_;
    std::list<Archive> archives_;
    std::string boot_id_;
    std::atomic<uint64_t> copied_to_memory_ = 0;
};

}  // namespace dcprof::images
