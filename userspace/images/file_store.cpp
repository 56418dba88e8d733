// SPDX-License-Identifier: GPL-2.0-or-later
// Copies files into the disk cache, and checks what comes out of it.
#include "images/file_store.h"

#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::images {
namespace {

constexpr std::string_view kWhole = ".elf";
constexpr std::string_view kPart = ".part";
// A smaller file is hashed in less time than it takes to note its hash.
constexpr uint64_t kWorthRemembering = 128 * kKiB;
// Copies in memory include the code while it is below these sizes, for one file and for all.
constexpr uint64_t kMemoryForOne = 16 * kMiB;
constexpr uint64_t kMemoryForAll = 128 * kMiB;
constexpr size_t kMostInFolder = 64;
// A sparse file can claim tables of any size, and a recorder waits while they are hashed.
constexpr uint64_t kLargestNames = 2 * kGiB;

// What is hashed, and what is copied. A copy of these ranges has the same key as its original.
std::vector<binary::FileRange> kept_ranges(const binary::ElfFile& file) {
    for (const binary::Extent extent : {binary::Extent::whole, binary::Extent::code}) {
        std::vector<binary::FileRange> ranges = binary::ranges_of(file, extent);
        if (binary::total_size(ranges) <= FileStore::kCopyLimit) {
            return ranges;
        }
    }
    return binary::ranges_of(file, binary::Extent::names);
}

std::string entry_name(const std::string& key, bool whole, bool trusted) {
    return FileStore::with_trust(key, trusted) + std::string(whole ? kWhole : kPart);
}

std::string key_with_hash(const binary::ElfFile& file, uint64_t hash) {
    const std::string digits = fmt::format("{:016x}", hash);
    return fmt::format("{}-{:x}-{}", file.build_id().empty() ? digits : file.build_id(),
                       file.bytes().size(), digits);
}

/// A copy has those ranges of its original, and is worth what that was.
std::shared_ptr<binary::ElfFile> map_copy(int fd, const binary::ElfFile& original,
                                          std::vector<binary::FileRange> ranges) {
    std::shared_ptr<binary::ElfFile> file = binary::ElfFile::map(fd);
    if (file) {
        file->set_trusted(original.is_trusted());
        if (binary::total_size(ranges) < original.bytes().size()) {
            file->restrict_to(std::move(ranges));
        }
    }
    return file;
}

// A blob is its bytes, and then their hash.
binary::Blob map_blob(int fd) {
    auto mapping = std::make_shared<const binary::MappedFile>(fd, binary::MappedFile::Kind::shared);
    const Bytes all = mapping->bytes();
    return all.size() < sizeof(uint64_t)
               ? binary::Blob{}
               : binary::Blob{all.first(all.size() - sizeof(uint64_t)), std::move(mapping)};
}

}  // namespace

FileStore::FileStore(Notices& notices)
    : notices_(notices),
      cache_(notices),
      boot_id_(read_first_line("/proc/sys/kernel/random/boot_id")) {}

const Archive& FileStore::add_archive(const std::string& path) {
    const auto known = std::ranges::find(archives_, path, &Archive::path);
    return known != archives_.end() ? *known : archives_.emplace_back(path);
}

Fd FileStore::open_archived(const std::string& folder, const std::string& name) {
    const std::string member = fmt::format("images/{}/{}", folder, name);
    for (const Archive& archive : archives_) {
        if (Fd file = archive.open(member)) {
            return file;
        }
        if (errno != ENOENT) {
            notices_.warning(fmt::format("cannot unpack {} from the archive {}: {}", member,
                                         archive.path(), error_text(errno)));
        }
    }
    return {};
}

std::string FileStore::key_of(const binary::ElfFile& file) {
    binary::StreamHash hash;
    for (const binary::FileRange& range : kept_ranges(file)) {
        hash.add(file.bytes(range.start, range.end - range.start));
    }
    return key_with_hash(file, hash.value());
}

NamedFile FileStore::as_entry(std::shared_ptr<binary::ElfFile> file, const std::string& folder) {
    const std::string key = key_of(*file);
    return {fmt::format("images/{}/{}", folder.empty() ? id_of(key) : folder,
                        entry_name(key, file->is_whole(), false)),
            std::move(file)};
}

std::string FileStore::folder_of_copy(const ImageInfo& image) {
    return fmt::format("{}-{:016x}", image.content_key,
                       XXH3_64bits(image.path.data(), image.path.size()));
}

bool FileStore::is_key(std::string_view text) {
    constexpr size_t kLongest = 170;
    return text.size() <= kLongest && !text.starts_with('-') &&
           std::ranges::count(text, '-') == 2 &&
           text.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

bool FileStore::is_build_id(std::string_view text) {
    return text.size() >= 4 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Device and inode numbers mean something only until the next boot. Even then, read-only images
// with fixed times can repeat a stamp, so the first bytes, with the build id, are part of it.
std::optional<uint64_t> FileStore::hash_once(int fd, const std::vector<binary::FileRange>& ranges) {
    const binary::Stamp stamp = binary::Stamp::of(fd);
    if (stamp.size < kWorthRemembering || boot_id_.empty() || !stamp.has_settled()) {
        return binary::hash_ranges(fd, ranges);
    }
    const std::string seed =
        fmt::format("{} {} {} {} {} {} {} {}", boot_id_, stamp.device, stamp.inode, stamp.size,
                    stamp.modified, stamp.changed, binary::total_size(ranges),
                    binary::hash_ranges(fd, {{0, kKiB}}).value_or(0));
    const XXH128_hash_t digest = XXH3_128bits(seed.data(), seed.size());
    const std::string name = fmt::format("{:016x}{:016x}", digest.high64, digest.low64);
    if (const auto known = parse_unsigned(cache_.recall(name).value_or(""), 16)) {
        return known;
    }
    const std::optional<uint64_t> hash = binary::hash_ranges(fd, ranges);
    if (hash && binary::Stamp::of(fd) == stamp) {
        cache_.remember(name, fmt::format("{:016x}", *hash));
    }
    return hash;
}

KeyedFile FileStore::identify(int fd) {
    std::shared_ptr<binary::ElfFile> file = binary::ElfFile::map(fd);
    if (!file) {
        return {.problem = Unnamed::not_elf};
    }
    const std::vector<binary::FileRange> ranges = kept_ranges(*file);
    if (binary::total_size(ranges) > kLargestNames) {
        return {.problem = Unnamed::not_kept};
    }
    const std::optional<uint64_t> hash = hash_once(fd, ranges);
    if (!hash || !file->intact()) {
        return {.problem = Unnamed::file_changed};
    }
    std::string key = key_with_hash(*file, *hash);
    return {std::move(file), std::move(key)};
}

KeyedFile FileStore::keep(int fd, const std::string& path, const std::string& folder) {
    // Renaming or deleting a file changes its stamp too, and is worth another try.
    const binary::Stamp first = binary::Stamp::of(fd);
    binary::Stamp stamp = first;
    for (int tries = 0; tries < 3 && stamp.modified == first.modified && stamp.size == first.size;
         tries++, stamp = binary::Stamp::of(fd)) {
        KeyedFile original = identify(fd);
        if (!original.file) {
            return original;
        }
        const std::string home = folder.empty() ? id_of(original.key) : folder;
        KeyedFile kept =
            fetch(home, original.key, original.file->is_trusted() ? Owners::trusted : Owners::any);
        if (!kept.file) {
            kept = copy(fd, original, stamp, home);
            if (kept.file && !kept.file->is_whole() && stamp.size > kCopyLimit) {
                notices_.notice(fmt::format(
                    "{} is larger than {}, so only part of it is kept; its lines will need the "
                    "file itself",
                    path, format_size(kCopyLimit)));
            }
        }
        if (binary::Stamp::of(fd) == stamp) {
            return kept;
        }
    }
    return {.problem = Unnamed::file_changed};
}

KeyedFile FileStore::copy(int fd, const KeyedFile& original, const binary::Stamp& stamp,
                          const std::string& folder) {
    std::vector<binary::FileRange> ranges = kept_ranges(*original.file);
    const uint64_t size = binary::total_size(ranges);
    if (auto draft = cache_.draft(size)) {
        // A reflink takes no time, but it keeps the blocks once the original is gone.
        const bool cloned = ::ioctl(draft->fd(), FICLONE, fd) == 0 &&
                            (size == stamp.size || cache_.make_room(stamp.size - size));
        if (cloned) {
            ranges = {{0, stamp.size}};
        }
        if (cloned || (::ftruncate(draft->fd(), 0) == 0 &&
                       binary::copy_ranges(fd, draft->fd(), ranges, stamp.size))) {
            const auto file = map_copy(draft->fd(), *original.file, ranges);
            if (!file || binary::Stamp::of(fd) != stamp) {
                return {.problem = Unnamed::file_changed};
            }
            draft->publish(folder, entry_name(original.key, file->is_whole(), file->is_trusted()));
            return {file, original.key};
        }
        if (errno != ESTALE) {
            cache_.complain(error_text(errno));
        }
    }
    std::shared_ptr<binary::ElfFile> file = copy_to_memory(fd, *original.file);
    const Unnamed problem = file ? Unnamed::named : Unnamed::not_kept;
    return {std::move(file), original.key, problem};
}

std::shared_ptr<binary::ElfFile> FileStore::copy_to_memory(int fd,
                                                           const binary::ElfFile& original) {
    std::vector<binary::FileRange> ranges = binary::ranges_of(original, binary::Extent::names);
    for (const binary::Extent extent : {binary::Extent::code, binary::Extent::whole}) {
        std::vector<binary::FileRange> more = binary::ranges_of(original, extent);
        if (binary::total_size(more) <= kMemoryForOne && copied_to_memory_ < kMemoryForAll) {
            ranges = std::move(more);
        }
    }
    const uint64_t size = original.bytes().size();
    const Fd memory(::memfd_create("dcprof-image", MFD_CLOEXEC));
    if (binary::total_size(ranges) > kCopyLimit || !binary::may_write(size) ||
        !binary::copy_ranges(fd, memory.get(), ranges, size)) {
        return nullptr;
    }
    copied_to_memory_ += binary::total_size(ranges);
    return map_copy(memory.get(), original, std::move(ranges));
}

void FileStore::keep(const KeyedFile& mapped) {
    const std::string folder = id_of(mapped.key);
    const bool trusted = mapped.file->is_trusted();
    const std::string name = entry_name(mapped.key, true, trusted);
    if (!mapped.file->is_whole() ||
        checked(cache_.open(folder, name), mapped.key, true, trusted).file) {
        return;
    }
    auto draft = cache_.draft(mapped.file->bytes().size());
    if (draft && write_fully(draft->fd(), mapped.file->bytes()) &&
        identify(draft->fd()).key == mapped.key) {
        draft->publish(folder, name);
    }
}

KeyedFile FileStore::checked(const Fd& file, const std::string& key, bool whole, bool trusted) {
    KeyedFile found = file ? identify(file.get()) : KeyedFile{};
    if (!found.file || found.key != key) {
        return {.problem = Unnamed::file_missing};
    }
    found.file->set_trusted(trusted);
    if (!whole) {
        found.file->restrict_to(kept_ranges(*found.file));
    }
    return found;
}

KeyedFile FileStore::fetch(const std::string& folder, const std::string& key, Owners owners) {
    for (const bool whole : {true, false}) {
        const Fd archived = open_archived(folder, entry_name(key, whole, false));
        if (KeyedFile found = checked(archived, key, whole, false); found.file) {
            return found;
        }
        for (const bool trusted : {true, false}) {
            const std::string name = entry_name(key, whole, trusted);
            if (const Fd file =
                    trusted || owners == Owners::any ? cache_.open(folder, name) : Fd()) {
                if (KeyedFile found = checked(file, key, whole, trusted); found.file) {
                    return found;
                }
                cache_.remove(folder, name);
            }
        }
    }
    return {.problem = Unnamed::file_missing};
}

std::vector<KeyedFile> FileStore::fetch_all(const std::string& folder, Owners owners,
                                            const std::string& but_key) {
    std::vector<std::string> names = cache_.list(folder);
    for (const Archive& archive : archives_) {
        std::ranges::copy(archive.list(folder), std::back_inserter(names));
    }
    std::ranges::sort(names);
    std::vector<KeyedFile> files;
    for (const std::string& name : names) {
        const std::string key = name.substr(0, name.find('.'));
        if ((name.ends_with(kWhole) || name.ends_with(kPart)) && is_key(key) && key != but_key &&
            files.size() < kMostInFolder && (files.empty() || files.back().key != key)) {
            if (KeyedFile found = fetch(folder, key, owners); found.file) {
                files.push_back(std::move(found));
            }
        }
    }
    return files;
}

binary::Blob FileStore::load_blob(const std::string& folder, const std::string& name) {
    const Fd file = cache_.open(folder, name);
    binary::Blob blob = map_blob(file.get());
    const size_t size = blob.bytes.size();
    if (file &&
        (!blob || hash_once(file.get(), {{0, size}}) != load<uint64_t>(blob.bytes.data() + size))) {
        cache_.remove(folder, name);
        return {};
    }
    return blob;
}

binary::Blob FileStore::store_blob(const std::string& folder, const std::string& name,
                                   uint64_t size,
                                   const std::function<bool(const Write&)>& produce) {
    auto draft = cache_.draft(size + sizeof(uint64_t));
    if (!draft) {
        return {};
    }
    binary::StreamHash stream;
    uint64_t written = 0;
    const bool produced = produce([&](Bytes piece) {
        stream.add(piece);
        written += piece.size();
        return written <= size && write_fully(draft->fd(), piece);
    });
    const uint64_t hash = stream.value();
    if (!produced || written != size ||
        !write_fully(draft->fd(), std::as_bytes(std::span(&hash, 1)))) {
        return {};
    }
    draft->publish(folder, name);
    return map_blob(draft->fd());
}

binary::Blob FileStore::store_blob(const std::string& folder, const std::string& name,
                                   Bytes bytes) {
    return store_blob(folder, name, bytes.size(), [&](const Write& write) { return write(bytes); });
}

}  // namespace dcprof::images
