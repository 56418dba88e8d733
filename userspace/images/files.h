// SPDX-License-Identifier: GPL-2.0-or-later
// The files that a source has announced, and the images that they turn out to be.
#pragma once

#include <map>
#include <unordered_map>

#include "images/image_cache.h"
#include "model/code_records.h"

namespace dcprof::images {

/// Is told which file is which image, as soon as that is known.
class FileObserver {
public:
    virtual ~FileObserver() = default;
    virtual void on_opened(FileKey key, const FoundImage& found) = 0;
    virtual void on_forgotten(FileKey key) = 0;
    /// Some anonymous code has turned out to have rows.
    virtual void on_anonymous_rows() = 0;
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
        FoundImage found;
        /// Of a zip file: its libraries, each from `start` to `end` in this file.
        std::vector<Mapping> members;

        /// Under the name that it ran as.
        ImageInfo info() const;
    };

    /// With `keep_copies`, images that were found by their path go into the cache as well.
    Files(ImageCache& images, Architecture architecture, bool keep_copies);

    ImageCache& images() const { return images_; }
    void observe(FileObserver* observer) { observer_ = observer; }
    /// Returns whether the key had been opened, and may so far have stood for another image.
    bool announce(FileRecord record);
    void forget(FileKey key);

    /// The result lasts until the file is forgotten.
    File& open(FileKey key);
    /// For a file that no source has announced. The same bytes under one path get the same key.
    /// None if it is no image.
    FileKey adopt(Fd file, const std::string& path);
    /// For a mapping of a file that has no image: the library in it that has the address.
    std::optional<Mapping> member_at(const Mapping& mapping, uint64_t address);
    void note_anonymous_rows();

private:
    FoundImage find_image(File& file);
    std::vector<Mapping> adopt_members(const Fd& file, const std::string& path);

    ImageCache& images_;
    Architecture architecture_;
    bool keep_copies_;
    FileObserver* observer_ = nullptr;
    std::unordered_map<FileKey, File> files_;
    std::map<std::pair<const Image*, std::string>, FileKey> adopted_;
    size_t forgotten_since_trim_ = 0;
};

}  // namespace dcprof::images
