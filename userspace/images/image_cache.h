// SPDX-License-Identifier: GPL-2.0-or-later
// The one cache of images that serves all processes. It goes by content, never by path.
#pragma once

#include <map>
#include <unordered_map>

#include "base/notices.h"
#include "binary/file_parts.h"
#include "images/image.h"

namespace dcprof::images {

/// Where to look for binaries and debug files, beside the usual places.
struct SearchPaths {
    std::string root;  ///< Another root of the file system.
    std::vector<std::string> image_folders;
    std::vector<std::string> archives;  ///< Files or folders.
    std::string vmlinux;
};

struct FoundImage {
    std::shared_ptr<Image> image;  ///< Null if `problem` says why.
    Unnamed problem = Unnamed::named;
};

/// Thread-safe. `notices` must outlive its images.
class ImageCache {
public:
    ImageCache(SearchPaths paths, Notices& notices);

    /// Takes a file that is known to be the one that ran. Afterwards the image depends neither on
    /// the file nor on its mount, and later runs find it by its content key.
    FoundImage adopt(Fd file, const std::string& path, ImageKind kind = ImageKind::file);

    /// Finds an image again by its content key, or else by its build id and path. A file that
    /// does not match is never used. With neither to go by, it takes the file at the path.
    /// For the kernel or a module it gives the vmlinux or .ko file, with segments that fit
    /// `wanted`.
    FoundImage find(const ImageInfo& wanted);

    /// The vDSO of this process.
    FoundImage vdso();

    /// Keeps a copy of an image that find() gave, as adopt() does.
    void keep(const Image& image);

    /// Lets go of the images that nobody else holds.
    void trim();

    // Data that is costly to derive from an image, such as its unwind rows, kept between runs. A
    // damaged entry reads as absent.
    std::optional<std::vector<std::byte>> load_derived(const Image& image, const std::string& kind);
    void store_derived(const Image& image, const std::string& kind, Bytes data);

    FileFinder& finder() { return *finder_; }

private:
    std::shared_ptr<Image> known_as(const std::string& key, const std::string& path) const;
    FoundImage image_of(KeyedFile found, ImageInfo label, bool is_recording);
    FoundImage kernel_image(const ImageInfo& wanted);
    /// The folder and the name in the cache.
    static std::pair<std::string, std::string> derived_entry(const Image& image,
                                                             const std::string& kind);

    std::shared_ptr<FileFinder> finder_;
    std::mutex mutex_;
    std::unordered_map<std::string, std::shared_ptr<Image>> by_key_;
    std::map<binary::Stamp, std::weak_ptr<Image>> by_stamp_;
    std::shared_ptr<Image> vdso_;
};

}  // namespace dcprof::images
