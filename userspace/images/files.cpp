// SPDX-License-Identifier: GPL-2.0-or-later
// The files that a source has announced, and the images that they turn out to be.
#include "images/files.h"

#include <unistd.h>

#include <array>

#include "base/text.h"
#include "images/zip_members.h"

namespace dcprof::images {
namespace {

/// Images outlive their files for a while, since a program that has run tends to run again.
constexpr size_t kForgottenBeforeTrim = 128;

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
            list_members(file, opened.fd);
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
        list_members(file, open_regular_file(record.path));
    }
    return found;
}

void Files::list_members(File& file, const Fd& fd) {
    for (ZipMember& member : mappable_members(fd)) {
        const FileKey key = adopt(std::move(member.copy), file.record.path + "!/" + member.name);
        if (key != kNoFile) {
            file.members.push_back(
                {member.offset, member.offset + member.size, 0, key, CodeKind::file});
        }
    }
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
