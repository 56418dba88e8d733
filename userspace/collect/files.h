// SPDX-License-Identifier: GPL-2.0-or-later
// The files that a source has announced, and the images that they turn out to be.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "binary/image_cache.h"
#include "model/records.h"

namespace dcprof::collect {

/// Is told which file is which image, as soon as that is known.
class FileObserver {
public:
    virtual ~FileObserver() = default;

    /// The key of this process's vDSO is kNoFile.
    virtual void on_opened(FileKey key, const binary::FoundImage& found) = 0;
    virtual void on_forgotten(FileKey key) = 0;
};

/// Whether a mapped file is where a JIT compiler puts its code, which then goes by address as that
/// in anonymous memory does. Its first bytes tell; if `file` is not open, its name has to.
bool holds_generated_code(const Fd& file, std::string_view path, bool deleted);

/// A file is opened only when it is first needed: most that are mapped are never sampled.
class Files {
public:
    struct File {
        FileRecord record;
        bool opened = false;
        bool is_generated = false;
        binary::FoundImage found;
        ImageId id = kNoImage;
    };

    /// With `keep_copies`, images that were found by their path go into the cache as well.
    Files(Catalog& catalog, binary::ImageCache& images, bool keep_copies)
        : catalog_(catalog), images_(images), keep_copies_(keep_copies) {}

    void observe(FileObserver* observer) { observer_ = observer; }
    /// Returns whether the key had been opened, and may so far have stood for another image.
    bool announce(FileRecord record);
    void forget(FileKey key);

    /// kNoFile is this process's vDSO. The result lasts until the file is forgotten.
    File& open(FileKey key);
    /// Enters the image in the catalog, under the name that this file ran as. Only a process's
    /// executable is entered whatever it seems to be, and is then not taken for generated code.
    ImageId image_id(File& file);

    /// The catalog was emptied.
    void forget_ids();

private:
    binary::FoundImage find_image(File& file);

    Catalog& catalog_;
    binary::ImageCache& images_;
    bool keep_copies_;
    FileObserver* observer_ = nullptr;
    std::unordered_map<FileKey, File> files_;
    size_t forgotten_since_trim_ = 0;
};

}  // namespace dcprof::collect
