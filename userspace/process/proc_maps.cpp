// SPDX-License-Identifier: GPL-2.0-or-later
// The executable mappings of a live process, from /proc, and the files behind them.
#include "process/proc_maps.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cerrno>

#include "base/text.h"

namespace dcprof::process {
namespace {

/// Removes and returns what comes before `separator`.
std::string_view take_until(std::string_view& line, char separator) {
    const std::string_view field = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(field.size() + 1, line.size()));
    return field;
}

uint64_t take_number(std::string_view& line, char separator, int base) {
    return parse_unsigned(take_until(line, separator), base).value_or(0);
}

CodeKind kind_of(const ProcMapping& entry) {
    if (entry.path == "[vdso]") {
        return CodeKind::vdso;
    }
    // Shared anonymous memory has an inode, but is no file that anyone could open.
    const bool anonymous = !entry.path.starts_with('/') || entry.path == "/dev/zero" ||
                           entry.path == "/anon_hugepage" || entry.path.starts_with("/SYSV");
    return anonymous ? CodeKind::anonymous : CodeKind::file;
}

}  // namespace

std::vector<ProcMapping> parse_maps(std::string_view text) {
    constexpr std::string_view kDeleted = " (deleted)";
    std::vector<ProcMapping> entries;
    for (std::string_view line : split(text, '\n')) {
        ProcMapping entry;
        entry.mapping.start = take_number(line, '-', 16);
        entry.mapping.end = take_number(line, ' ', 16);
        if (take_until(line, ' ').find('x') == std::string_view::npos) {
            continue;
        }
        entry.mapping.offset = take_number(line, ' ', 16);
        const uint64_t major_number = take_number(line, ':', 16);
        entry.device = makedev(major_number, take_number(line, ' ', 16));
        entry.inode = take_number(line, ' ', 10);
        line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
        entry.deleted = line.ends_with(kDeleted);
        entry.path = line.substr(0, line.size() - (entry.deleted ? kDeleted.size() : 0));
        entry.mapping.kind = kind_of(entry);
        entries.push_back(std::move(entry));
    }
    return entries;
}

std::optional<std::vector<ProcMapping>> read_maps(pid_t tid) {
    const auto text = read_text_file(fmt::format("/proc/{}/maps", tid));
    return text ? std::optional(parse_maps(*text)) : std::nullopt;
}

OpenedFile open_mapped_file(pid_t tid, const ProcMapping& mapped) {
    struct Candidate {
        std::string path;
        /// Overlays and subvolumes report other devices in the two places. Through these links
        /// the inode is evidence enough; a bare path could be on any file system.
        bool any_device;
    };
    const Mapping& range = mapped.mapping;
    const std::array<Candidate, 4> candidates = {{
        {fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, range.start, range.end), true},
        {fmt::format("/proc/{}/root{}", tid, mapped.path), true},
        {fmt::format("/proc/{}/exe", tid), false},
        {mapped.path, false},
    }};
    Unnamed problem = mapped.deleted ? Unnamed::no_permission : Unnamed::file_missing;
    for (const Candidate& candidate : candidates) {
        Fd fd = open_regular_file(candidate.path);
        struct stat status {};
        if (!fd) {
            problem = errno == EACCES ? Unnamed::no_permission : problem;
        } else if (fstat(fd.get(), &status) == 0 && status.st_ino == mapped.inode &&
                   (candidate.any_device || status.st_dev == mapped.device)) {
            return {std::move(fd)};
        }
    }
    return {Fd(), problem};
}

}  // namespace dcprof::process
