// SPDX-License-Identifier: GPL-2.0-or-later
// The files that a source has announced, and the images that they turn out to be.
#include "images/files.h"

#include <unistd.h>

#include <array>

#include "base/text.h"

namespace dcprof::images {
namespace {

/// Images outlive their files for a while, since a program that has run tends to run again.
constexpr size_t kForgottenBeforeTrim = 128;

/// libarchive does not tell where a member's bytes lie, so the header before them is read here.
struct [[gnu::packed]] ZipHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t flags;
    uint16_t method;
    uint32_t time;
    uint32_t crc;
    uint32_t stored_size;
    uint32_t size;
    uint16_t name_size;
    uint16_t extra_size;
};

/// For a file that the source could not open, as when it was written to after it was mapped.
bool seems_generated(const FileRecord& record) {
    const bool has_path = !record.deleted && record.path.starts_with('/');
    return record.build_id.empty() &&
           holds_generated_code(has_path ? open_regular_file(record.path) : Fd(), record.path,
                                record.deleted);
}

}  // namespace

bool holds_generated_code(const Fd& file, std::string_view path, bool deleted) {
    if (!file) {
        return deleted && base_name(path).find(".so") == std::string_view::npos;
    }
    // Wine and .NET map Windows libraries. An empty file is one that `cp` is about to fill.
    std::array<char, 4> head{};
    const std::string_view magic(head.data(), head.size());
    return ::pread(file.get(), head.data(), head.size(), 0) > 0 && magic != "\177ELF" &&
           !magic.starts_with("MZ");
}

Files::Files(ImageCache& images, Architecture architecture, bool keep_copies)
    : images_(images), architecture_(architecture), keep_copies_(keep_copies) {
    announce({.key = kOwnVdso, .kind = ImageKind::vdso, .path = "[vdso]"});
}

bool Files::announce(FileRecord record) {
    File& file = files_[record.key];
    return std::exchange(file, {.record = std::move(record)}).opened;
}

void Files::forget(FileKey key) {
    const auto file = files_.find(key);
    if (file == files_.end()) {
        return;
    }
    const bool was_opened = file->second.opened;
    files_.erase(file);
    if (was_opened && observer_ != nullptr) {
        observer_->on_forgotten(key);
    }
    if (was_opened && ++forgotten_since_trim_ == kForgottenBeforeTrim) {
        forgotten_since_trim_ = 0;
        images_.trim();
    }
}

Files::File& Files::open(FileKey key) {
    File& file = files_[key];
    if (!file.opened) {
        file.found = key == kOwnVdso ? images_.vdso() : find_image(file);
        file.opened = true;
        // The rows of a zip file are its members', and those are found in copies of the stack.
        if (observer_ != nullptr && file.members.empty()) {
            observer_->on_opened(
                key, file.is_generated ? FoundImage{.problem = Unnamed::not_elf} : file.found);
        }
    }
    return file;
}

FoundImage Files::find_image(File& file) {
    FileRecord& record = file.record;
    if (record.key == kNoFile) {
        record = {.kind = ImageKind::unknown, .path = "[unknown]"};  // It was never announced.
        return {.problem = Unnamed::no_mapping};
    }
    if (record.open) {
        OpenedFile opened = std::exchange(record.open, nullptr)();
        file.is_generated = opened.fd ? holds_generated_code(opened.fd, record.path, record.deleted)
                                      : seems_generated(record);
        if (file.is_generated && opened.fd) {
            file.members = adopt_members(opened.fd, record.path);
            if (opened.release && !opened.release()) {
                file.members.clear();
            }
            return {.problem = Unnamed::not_elf};
        }
        const FoundImage found = opened.fd
                                     ? images_.adopt(std::move(opened.fd), record.path, record.kind)
                                     : FoundImage{.problem = opened.problem};
        const bool is_intact = !opened.release || opened.release();
        return is_intact ? found : FoundImage{.problem = Unnamed::file_changed};
    }
    FoundImage found = images_.find({.kind = record.kind,
                                     .path = record.path,
                                     .build_id = record.build_id,
                                     .architecture = architecture_,
                                     .deleted = record.deleted});
    if (found.image && keep_copies_) {
        images_.keep(*found.image);
    }
    file.is_generated = !found.image && seems_generated(record);
    if (file.is_generated && !record.deleted) {
        file.members = adopt_members(open_regular_file(record.path), record.path);
    }
    return found;
}

/// The libraries that can be mapped from inside a zip file, as Android and some Python bundles do:
/// the ELF files that are stored as they are, from the start of a page.
std::vector<Mapping> Files::adopt_members(const Fd& file, const std::string& path) {
    constexpr std::string_view kMagic = "PK\3\4";
    constexpr size_t kMostMembers = 64;
    constexpr uint64_t kMostBytes = kGiB;
    const binary::MappedFile zip(file.get());
    const std::string_view text = as_text(zip.bytes());
    std::vector<Mapping> members;
    size_t copies = 0;
    uint64_t copied = 0;
    // A compressed member may tell its size only afterwards, so the next header is searched for.
    for (size_t at = text.starts_with(kMagic) ? 0 : text.npos;
         at != text.npos && copies < kMostMembers;) {
        ByteReader in(zip.bytes().subspan(at));
        const auto header = in.read<ZipHeader>();
        const std::string_view name = as_text(in.take(header.name_size));
        in.take(header.extra_size);
        const uint64_t offset = text.size() - in.remaining();
        const Bytes bytes = in.take(header.stored_size);
        if (header.method == 0 && offset % (4 * kKiB) == 0 && as_text(bytes).starts_with(ELFMAG) &&
            (copied += bytes.size()) <= kMostBytes) {
            copies++;
            const FileKey key = adopt(binary::file_in_memory(bytes), (path + "!/").append(name));
            if (key != kNoFile) {
                members.push_back({offset, offset + bytes.size(), 0, key, CodeKind::file});
            }
        }
        at = text.find(kMagic, text.size() - in.remaining());
    }
    return zip.intact() ? members : std::vector<Mapping>();
}

FileKey Files::adopt(Fd file, const std::string& path) {
    // Sources count their keys from the bottom.
    constexpr uint64_t kFirstAdopted = uint64_t{1} << 63;
    constexpr size_t kMostAdopted = 1024;
    const FoundImage found = images_.adopt(std::move(file), path);
    const std::pair name(found.image.get(), path);
    if (!found.image || (adopted_.size() == kMostAdopted && !adopted_.contains(name))) {
        return kNoFile;
    }
    const FileKey key =
        adopted_.try_emplace(name, FileKey{kFirstAdopted + adopted_.size()}).first->second;
    files_.try_emplace(key,
                       File{.record = {.key = key, .path = path}, .opened = true, .found = found});
    return key;
}

std::optional<Mapping> Files::member_at(const Mapping& mapping, uint64_t address) {
    const uint64_t start_of_file = mapping.start - mapping.offset;
    for (const Mapping& member : open(mapping.file).members) {
        if (address - start_of_file >= member.start && address - start_of_file < member.end) {
            const Offset first = std::max(mapping.offset, member.start);
            return Mapping{start_of_file + first, std::min(mapping.end, start_of_file + member.end),
                           first - member.start, member.file, CodeKind::file};
        }
    }
    return std::nullopt;
}

void Files::note_anonymous_rows() {
    if (observer_ != nullptr) {
        observer_->on_anonymous_rows();
    }
}

ImageInfo Files::File::info() const {
    ImageInfo info = found.image ? found.image->info()
                                 : ImageInfo{.build_id = record.build_id, .problem = found.problem};
    info.kind = record.kind;
    info.path = record.path;
    info.deleted = record.deleted;
    return info;
}

}  // namespace dcprof::images
