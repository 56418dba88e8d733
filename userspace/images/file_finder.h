// SPDX-License-Identifier: GPL-2.0-or-later
// Knows every place where a binary or its debug information may be, and takes only what fits.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "images/debuginfod.h"
#include "images/file_store.h"
#include "images/image_cache.h"

namespace dcprof::images {

/// Thread-safe.
class FileFinder {
public:
    FileFinder(SearchPaths paths, Notices& notices);

    FileStore& store() { return store_; }
    Notices& notices() { return notices_; }
    const SearchPaths& paths() const { return paths_; }

    /// By content key, else by build id, else by path alone.
    KeyedFile binary(const ImageInfo& wanted);
    /// vmlinux or a module's .ko file, by build id. Without one, only a vmlinux that was named.
    KeyedFile kernel_binary(const ImageInfo& wanted);

    /// The richest file on this machine that describes the image, if any is richer than the image.
    /// With `keep`, one that is not the system's is copied, as the image was.
    std::shared_ptr<binary::ElfFile> debug_file(const ImageInfo& info, const binary::ElfFile& image,
                                                bool keep);
    std::shared_ptr<binary::ElfFile> download_debug_file(const ImageInfo& info,
                                                         const binary::ElfFile& image);

    /// The file in which dwz put what `debug` has in common with others.
    std::shared_ptr<binary::ElfFile> shared_debug_file(const ImageInfo& info,
                                                       const binary::ElfFile& debug);
    /// Copies that file to the cache, unless it is the system's.
    void keep_shared_debug_file(const ImageInfo& info, const binary::ElfFile& debug);

    /// The image's .dwp file, and what may be the .dwo file of a unit. The caller checks the ids.
    NamedFile package(const ImageInfo& info);
    std::vector<NamedFile> split_files(const ImageInfo& info, const std::string& name,
                                       const std::string& build_folder, uint64_t id);

    /// The folders in perf's cache that may be for this build id. Older ones are files.
    std::vector<std::string> perf_cache_entries(const std::string& build_id) const;

private:
    /// The file if it is the wanted one, and else why not. If it is not open, errno tells.
    KeyedFile examine(const ImageInfo& wanted, const Fd& file);
    KeyedFile search(const ImageInfo& wanted, const std::vector<std::string>& paths);
    KeyedFile stored_with_build_id(const ImageInfo& wanted);
    std::shared_ptr<binary::ElfFile> stored_debug_file(const ImageInfo& info,
                                                       const binary::ElfFile& image,
                                                       bool is_recording);
    std::vector<std::string> shared_debug_paths(const ImageInfo& info,
                                                const binary::ElfFile& debug) const;
    std::vector<NamedFile> companions(const ImageInfo& info, const std::string& member,
                                      const std::vector<std::string>& paths);
    std::vector<std::string> copies_of(const std::string& path) const;
    std::vector<std::string> by_build_id(const std::string& build_id) const;
    std::vector<std::string> debug_paths(const ImageInfo& info, const std::string& link) const;

    SearchPaths paths_;
    Notices& notices_;
    FileStore store_;
    Debuginfod debuginfod_;
    std::vector<std::string> debug_folders_;
    std::string perf_cache_;
};

}  // namespace dcprof::images
