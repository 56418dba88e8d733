// SPDX-License-Identifier: GPL-2.0-or-later
// The marks in a spool, and the identity of a file.
#include "fleet/spool.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "model/portable_catalog.h"
#include "store/recording_file.h"

namespace dcprof::fleet {
namespace {

constexpr std::string_view kLossPrefix = "lost-";

std::string marks_of(std::string_view folder) {
    return fmt::format("{}/.push/", folder);
}

bool is_rotated_name(std::string_view name) {
    return name.starts_with("dcprof-") && name.ends_with("Z.data");
}

bool make_mark(const std::string& path) {
    return static_cast<bool>(open_file(path, O_WRONLY | O_CREAT | O_NOFOLLOW, S_IRUSR | S_IWUSR));
}

/// From the headers alone, so that the recorder is not held up.
LostFile summary_of(const Fd& file) {
    struct {
        store::BlockHeader header;
        store::BlockRange range;
    } block;
    LostFile loss{.id = identify_file(file).id, .times = {UINT64_MAX, 0}};
    for (off_t at = 0; ::pread(file.get(), &block, sizeof block, at) == sizeof block &&
                       block.header.header_crc == block.header.expected_crc();
         at += static_cast<off_t>(sizeof block.header + block.header.stored_size)) {
        if (block.range.traces > 0) {
            loss.samples += block.range.traces;
            loss.times = loss.times.joined(block.range.times);
        }
    }
    return loss;
}

}  // namespace

FileIdentity identify_file(const Fd& file) {
    struct stat status {};
    ::fstat(file.get(), &status);
    // A recording's first header has a random number, a time and the CRC of its first block.
    const bool is_recording = store::is_recording_file(file.get());
    std::string piece(is_recording ? sizeof(store::BlockHeader) + sizeof(store::BlockRange) : kMiB,
                      '\0');
    ContentHash hash;
    ssize_t count = 0;
    for (off_t at = 0; (at == 0 || !is_recording) &&
                       (count = ::pread(file.get(), piece.data(), piece.size(), at)) > 0;
         at += count) {
        hash.add(std::string_view(piece).substr(0, static_cast<size_t>(count)));
    }
    return {hash.value(), static_cast<uint64_t>(status.st_size)};
}

Spool::Spool(std::string folder) : folder_(std::move(folder)) {
    const std::string marks = marks_of(folder_);
    ::mkdir(marks.c_str(), S_IRWXU);
    lock_ = open_file(marks, O_RDONLY | O_DIRECTORY);
    if (!lock_) {
        fail("cannot open {}: {}; --spool takes the folder of dcprof record --rotate", marks,
             error_text(errno));
    }
    ::flock(lock_.get(), LOCK_EX);
}

std::vector<std::string> Spool::waiting() const {
    const std::vector<std::string> marks = list_folder(marks_of(folder_));
    const std::vector<std::string> names = list_folder(folder_);
    for (const std::string& mark : marks) {
        if (is_rotated_name(mark) && !names.empty() && !std::ranges::binary_search(names, mark)) {
            ::unlinkat(lock_.get(), mark.c_str(), 0);
        }
    }
    std::vector<std::string> paths;
    for (const std::string& name : names) {
        if (is_rotated_name(name) && !std::ranges::binary_search(marks, name)) {
            const std::string path = folder_ + "/" + name;
            if (const Fd file = open_regular_file(path);
                file && !store::is_being_written(file.get())) {
                paths.push_back(path);
            }
        }
    }
    return paths;
}

std::vector<LostFile> Spool::losses() const {
    std::vector<LostFile> losses;
    for (const std::string& name : list_folder(marks_of(folder_))) {
        const std::vector<std::string_view> words = split(name, '-');
        if (name.starts_with(kLossPrefix) && words.size() == 5) {
            const auto number = [&](size_t at) { return parse_unsigned(words[at]).value_or(0); };
            losses.push_back(
                {marks_of(folder_) + name, number(3), {number(1), number(2)}, number(4)});
        }
    }
    return losses;
}

void Spool::mark_pushed(const std::string& path) const {
    if (!make_mark(marks_of(folder_).append(base_name(path)))) {
        fail("cannot note in {} that {} is pushed: {}", marks_of(folder_), path, error_text(errno));
    }
}

void Spool::mark_told(const LostFile& loss) {
    ::unlink(loss.note.c_str());
}

uint64_t Spool::before_removing(const std::string& path) {
    const std::string marks = marks_of(path.substr(0, path.rfind('/')));
    if (!is_rotated_name(base_name(path)) || path_exists(marks + std::string(base_name(path)))) {
        return 0;
    }
    const LostFile loss = summary_of(open_regular_file(path));
    if (loss.samples > 0) {
        ::mkdir(marks.c_str(), S_IRWXU);
        make_mark(fmt::format("{}{}{}-{}-{}-{}", marks, kLossPrefix, loss.times.begin,
                              loss.times.end, loss.id, loss.samples));
    }
    return loss.samples;
}

}  // namespace dcprof::fleet
