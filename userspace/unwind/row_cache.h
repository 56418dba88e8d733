// SPDX-License-Identifier: GPL-2.0-or-later
// One thread's memory of files and rows, so that a common step takes no lock and no search.
#pragma once

#include <tsl/robin_map.h>

#include <memory>

#include "base/hash.h"
#include "unwind/unwinder.h"

namespace dcprof::unwind {

/// The rows met so far in one image.
class KnownRows {
public:
    explicit KnownRows(std::shared_ptr<ImageCfi> cfi);

    ImageCfi& cfi() const { return *cfi_; }
    Architecture architecture() const { return architecture_; }
    /// Whether the code is a runtime's, to be treated as generated.
    bool is_embedded(Offset offset) const { return offset - embedded_ < embedded_size_; }

    /// The result lasts until the next call.
    const Row& at(Offset offset) {
        const auto found = rows_.find(offset);
        return found != rows_.end() ? found->second : compile(offset);
    }

private:
    const Row& compile(Offset offset);

    std::shared_ptr<ImageCfi> cfi_;
    Architecture architecture_;
    Offset embedded_ = 0;
    uint64_t embedded_size_ = 0;
    tsl::robin_map<Offset, Row, MixedHash> rows_;
};

class RowCache {
public:
    RowCache(CfiCache& cache, ImageFinder find_image)
        : cache_(cache), find_image_(std::move(find_image)) {}

    /// Null for anonymous code, and for a file that cannot be had.
    KnownRows* rows_of(const Mapping& mapping) {
        const bool has_image = mapping.kind == CodeKind::vdso ||
                               (mapping.kind == CodeKind::file && mapping.file != kNoFile);
        if (!has_image) {
            return nullptr;
        }
        const auto found = files_.find(mapping.file);
        return found != files_.end() ? found->second.get() : load(mapping);
    }

    void forget(FileKey file);

private:
    KnownRows* load(const Mapping& mapping);

    CfiCache& cache_;
    ImageFinder find_image_;
    tsl::robin_map<FileKey, std::shared_ptr<KnownRows>, MixedHash> files_;
    /// Files with the same content share their rows.
    tsl::robin_map<const images::Image*, std::weak_ptr<KnownRows>> images_;
};

}  // namespace dcprof::unwind
