// SPDX-License-Identifier: GPL-2.0-or-later
// The files that a source has announced, and the images that they turn out to be.
#include "collect/files.h"

namespace dcprof::collect {
namespace {

/// Images outlive their files for a while, since a program that has run tends to run again.
constexpr size_t kForgottenBeforeTrim = 128;

}  // namespace

void Files::announce(FileRecord record) {
    const FileKey key = record.key;
    files_[key] = {.record = std::move(record)};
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
        if (key == kNoFile) {
            file.record.path = "[vdso]";
        }
        file.found = key == kNoFile ? images_.vdso() : find_image(file);
        file.opened = true;
        if (observer_ != nullptr) {
            observer_->on_opened(key, file.found);
        }
    }
    return file;
}

binary::FoundImage Files::find_image(File& file) {
    FileRecord& record = file.record;
    if (record.key == kNoFile) {
        record.path = "[unknown]";  // It was never announced.
        return {.problem = Unnamed::no_mapping};
    }
    if (record.open) {
        OpenedFile opened = std::exchange(record.open, nullptr)();
        const binary::FoundImage found = opened.fd
                                             ? images_.adopt(std::move(opened.fd), record.path)
                                             : binary::FoundImage{.problem = opened.problem};
        const bool is_intact = !opened.release || opened.release();
        return is_intact ? found : binary::FoundImage{.problem = Unnamed::file_changed};
    }
    binary::FoundImage found =
        images_.find({.kind = record.path.starts_with("[vdso") ? ImageKind::vdso : ImageKind::file,
                      .path = record.path,
                      .build_id = record.build_id,
                      .architecture = catalog_.sessions().back().architecture,
                      .deleted = record.deleted});
    if (found.image && keep_copies_) {
        images_.keep(*found.image);
    }
    return found;
}

ImageId Files::image_id(File& file) {
    if (file.id == kNoImage) {
        ImageInfo info = file.found.image ? file.found.image->info()
                                          : ImageInfo{.build_id = file.record.build_id,
                                                      .problem = file.found.problem};
        info.path = file.record.path;
        info.kind = info.path.starts_with("[vdso") ? ImageKind::vdso
                    : info.path == "[unknown]"     ? ImageKind::unknown
                                                   : ImageKind::file;
        info.deleted = file.record.deleted;
        file.id = catalog_.intern(info);
    }
    return file.id;
}

void Files::forget_ids() {
    for (auto& [key, file] : files_) {
        file.id = kNoImage;
    }
}

}  // namespace dcprof::collect
