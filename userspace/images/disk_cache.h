// SPDX-License-Identifier: GPL-2.0-or-later
// Files kept between runs: private to their owner, capped in size, and shared by any number of
// processes at once.
//
//     v1/images/FOLDER/NAME   entries; the folder that was used longest ago is evicted first
//     v1/seen/STAMP           a symlink whose text is what was learnt about one version of a file
//     v1/drafts/              entries that are still being written
//     v1/usage                bytes written so far; locked while they are counted
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/notices.h"

namespace dcprof::images {

/// Thread-safe. A cache that cannot be used is empty and takes nothing, and says so once.
class DiskCache {
public:
    /// An entry that nobody else sees yet. It goes unless it is published.
    class Draft {
    public:
        Draft(int root, std::string path);
        Draft(Draft&&) = default;
        ~Draft();

        int fd() const { return file_.get(); }
        /// Atomically replaces an entry of that name.
        bool publish(const std::string& folder, const std::string& name);

    private:
        int root_;
        std::string path_;
        Fd file_;
    };

    explicit DiskCache(Notices& notices);

    /// Counts as a use of the folder.
    Fd open(const std::string& folder, const std::string& name);
    std::vector<std::string> list(const std::string& folder);
    void remove(const std::string& folder, const std::string& name);

    /// Makes room for `size` bytes, if there can be.
    std::optional<Draft> draft(uint64_t size);
    /// Whether a draft may grow by `size` bytes.
    bool make_room(uint64_t size);
    /// Tells the user, once, why an entry could not be written.
    void complain(const std::string& cause);

    std::optional<std::string> recall(const std::string& stamp);
    void remember(const std::string& stamp, const std::string& fact);

private:
    int root();
    uint64_t evict(uint64_t at_most);

    Notices& notices_;
    std::string path_;
    uint64_t capacity_;
    std::once_flag opened_;
    Fd root_;
    int open_error_ = 0;
    std::atomic<bool> complained_ = false;
};

}  // namespace dcprof::images
