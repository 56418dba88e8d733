// SPDX-License-Identifier: GPL-2.0-or-later
// Searching folders by content, and leaving out what would count twice.

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/input.h"
#include "images/archive.h"
#include "source/perfdata/reader.h"
#include "store/block_file.h"
#include "store/reader.h"

namespace dcprof::cli {
namespace {

/// Enough for a block's header, which has a random number, and for the sizes in perf.data's.
constexpr size_t kTellingBytes = 64;

struct FoundInput {
    InputFile file;
    uint64_t size = 0;
    std::string start;  ///< Its first bytes; empty unless it is a regular file.
    Nanoseconds earliest = 0;
};

std::string next_bytes(const Fd& file, size_t most) {
    std::string bytes(most, '\0');
    const ssize_t count =
        file ? read_fully(file.get(), std::as_writable_bytes(std::span(bytes))) : 0;
    bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
    return bytes;
}

bool file_begins_with(const std::string& whole_path, const std::string& part_path) {
    constexpr size_t kPiece = 16 * kKiB;
    const Fd whole = open_regular_file(whole_path);
    const Fd part = open_regular_file(part_path);
    for (std::string piece; !(piece = next_bytes(part, kPiece)).empty();) {
        if (next_bytes(whole, piece.size()) != piece) {
            return false;
        }
    }
    return whole && part;
}

class InputLister {
public:
    InputLister(Notices& notices, const analysis::Filter& filter)
        : notices_(notices), filter_(filter) {}

    void add(const std::string& name, size_t input) {
        struct stat status {};
        if ((name == "-" ? ::fstat(0, &status) : ::stat(name.c_str(), &status)) != 0) {
            found_.push_back({{name, input}});  // Its reader tells what is wrong.
        } else if (S_ISDIR(status.st_mode) && !images::Archive::is_at(name)) {
            add_folder(name, input);
        } else if (!is_new(status)) {
            notices_.notice(fmt::format("{} is named twice, and is read once", name));
        } else {
            const Fd file = name == "-" ? Fd() : open_regular_file(name);
            found_.push_back({{name, input},
                              static_cast<uint64_t>(status.st_size),
                              next_bytes(file, kTellingBytes)});
        }
    }

    std::vector<InputFile> finish() {
        std::map<std::string_view, std::vector<const FoundInput*>> alike;
        for (const FoundInput& found : found_) {
            if (!found.start.empty()) {
                alike[found.start].push_back(&found);
            }
        }
        std::vector<InputFile> files;
        for (const FoundInput& found : found_) {
            const std::vector<const FoundInput*>& others = alike[found.start];
            const auto original = std::ranges::find_if(others, [&](const FoundInput* other) {
                return (other->size > found.size ||
                        (other->size == found.size && other < &found)) &&
                       file_begins_with(other->file.path, found.file.path);
            });
            if (original == others.end()) {
                files.push_back(found.file);
            } else {
                notices_.notice(fmt::format("{} is left out: {} has the same samples",
                                            found.file.path, (*original)->file.path));
            }
        }
        return files;
    }

private:
    bool is_new(const struct stat& status) {
        return seen_.emplace(status.st_dev, status.st_ino).second;
    }

    void add_folder(const std::string& name, size_t input) {
        const auto first = std::ssize(found_);
        has_recordings_ = false;
        folders_.clear();
        search(name, input);
        if (!has_recordings_) {
            fail(
                "{} is a folder without recordings; name a file, or the folder of dcprof record "
                "--rotate",
                name);
        }
        std::ranges::stable_sort(found_.begin() + first, found_.end(), {}, &FoundInput::earliest);
    }

    void search(const std::string& folder, size_t input) {
        struct stat status {};
        const Fd opened = open_file(folder, O_RDONLY | O_DIRECTORY);
        if (!opened || ::fstat(opened.get(), &status) != 0) {
            cannot_open(folder);
            return;
        }
        // A link may lead back up.
        if (!folders_.emplace(status.st_dev, status.st_ino).second) {
            return;
        }
        for (const std::string& name : list_folder(folder)) {
            const std::string path = folder + (folder.ends_with('/') ? "" : "/") + name;
            if (::stat(path.c_str(), &status) != 0) {
                cannot_open(path);
            } else if (S_ISDIR(status.st_mode) && images::Archive::is_at(path)) {
                tell_of_archive(path);
            } else if (S_ISDIR(status.st_mode)) {
                search(path, input);
            } else if (S_ISREG(status.st_mode) && status.st_size > 0) {
                add_member({path, input, true}, status);
            }
        }
    }

    void add_member(const InputFile& member, const struct stat& status) {
        const Fd file = open_regular_file(member.path);
        if (!file) {
            cannot_open(member.path);
            return;
        }
        FoundInput found{member, static_cast<uint64_t>(status.st_size),
                         next_bytes(file, kTellingBytes)};
        const Bytes start = as_bytes(found.start);
        const bool is_perf_data = start.size() >= store::kMagic.size() &&
                                  source::is_perf_data(start.first(store::kMagic.size()));
        if (!is_perf_data && !store::is_recording(start)) {
            if (images::Archive::is_at(member.path)) {
                tell_of_archive(member.path);
            } else if (analysis::matches_text("dcprof-*Z.data",
                                              std::string(base_name(member.path)))) {
                notices_.warning(fmt::format("{} is left out: it is no recording", member.path));
            }
            return;
        }
        has_recordings_ = true;
        if (filter_.selects_times()) {
            // Of a perf.data it is only known that it was written after its samples.
            const TimeRange times = is_perf_data
                                        ? TimeRange{0, nanoseconds_of(status.st_mtim) + kSecond}
                                        : store::times_of_recording(file.get());
            if (!times.overlaps(filter_.wall_clock)) {
                return;
            }
            found.earliest = times.begin;
        }
        if (is_new(status)) {
            found_.push_back(std::move(found));
        }
    }

    /// The recording that it was made of often lies beside it.
    void tell_of_archive(const std::string& path) {
        notices_.notice(fmt::format("{} is left out: an archive is read only by its name", path));
    }

    void cannot_open(const std::string& path) {
        if (errno != ENOENT) {  // Else a recorder has just let it go.
            notices_.warning(fmt::format("{} is left out: {}", path, error_text(errno)));
        }
    }

    Notices& notices_;
    const analysis::Filter& filter_;
    std::vector<FoundInput> found_;
    std::set<std::pair<dev_t, ino_t>> seen_;
    std::set<std::pair<dev_t, ino_t>> folders_;  ///< Below the name that is being added.
    bool has_recordings_ = false;
};

}  // namespace

std::vector<InputFile> list_inputs(const std::vector<std::string>& names, Notices& notices,
                                   const analysis::Filter& filter) {
    InputLister lister(notices, filter);
    for (size_t input = 0; input < names.size(); ++input) {
        lister.add(names[input], input);
    }
    return lister.finish();
}

}  // namespace dcprof::cli
