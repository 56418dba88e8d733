// SPDX-License-Identifier: GPL-2.0-or-later
// What the row cache does on a miss.
#include "unwind/row_cache.h"

#include "runtime/runtime.h"

namespace dcprof::unwind {

KnownRows::KnownRows(std::shared_ptr<ImageCfi> cfi)
    : cfi_(std::move(cfi)), architecture_(cfi_->image().info().architecture) {
    const binary::FileRange code = runtime::embedded_code_of(cfi_->image().elf_file());
    if (const std::optional<Offset> offset = cfi_->image().info().offset_of(code.start)) {
        embedded_ = *offset;
        embedded_size_ = code.end - code.start;
    }
}

const Row& KnownRows::compile(Offset offset) {
    // Callers are few, but a long recording in time samples every instruction that runs.
    constexpr size_t kMostRows = 120'000;
    if (rows_.size() >= kMostRows) {
        rows_.clear();
    }
    return rows_.emplace(offset, cfi_->row_at(offset)).first->second;
}

KnownRows* RowCache::load(const Mapping& mapping) {
    std::shared_ptr<KnownRows> rows;
    if (const std::shared_ptr<images::Image> image = find_image_(mapping)) {
        std::weak_ptr<KnownRows>& shared = images_[image.get()];
        rows = shared.lock();
        if (!rows) {
            shared = rows = std::make_shared<KnownRows>(cache_.get(image));
        }
    }
    files_[mapping.file] = rows;
    return rows.get();
}

void RowCache::forget(FileKey file) {
    const auto found = files_.find(file);
    if (found == files_.end()) {
        return;
    }
    if (found->second.use_count() == 1) {
        images_.erase(&found->second->cfi().image());
    }
    files_.erase(found);
}

}  // namespace dcprof::unwind
