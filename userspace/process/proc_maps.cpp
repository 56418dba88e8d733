// SPDX-License-Identifier: GPL-2.0-or-later
// The executable mappings of a live process, from /proc, and the files behind them.
#include "process/proc_maps.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

#include "base/text.h"
#include "process/remote_memory.h"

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

/// stat gives a subvolume's device, and an overlay's numbers where a mapping may have those of the
/// layer. So this maps the file, and asks the kernel what it calls that mapping.
bool maps_alike(const Fd& file, const ProcMapping& mapped) {
    const MemoryMap own(file.get(), 0, 1, PROT_READ, MAP_PRIVATE);
    const std::string text = own ? read_text_file("/proc/self/maps").value_or("") : "";
    for (const ProcMapping& entry : parse_all_maps(text)) {
        if (entry.mapping.start == reinterpret_cast<uintptr_t>(own.data())) {
            return entry.device == mapped.device && entry.inode == mapped.inode;
        }
    }
    return false;
}

}  // namespace

std::vector<ProcMapping> parse_all_maps(std::string_view text) {
    constexpr std::string_view kDeleted = " (deleted)";
    std::vector<ProcMapping> entries;
    for (std::string_view line : split(text, '\n')) {
        ProcMapping entry;
        entry.mapping.start = take_number(line, '-', 16);
        entry.mapping.end = take_number(line, ' ', 16);
        entry.executable = take_until(line, ' ').find('x') != std::string_view::npos;
        entry.mapping.offset = take_number(line, ' ', 16);
        const uint64_t major_number = take_number(line, ':', 16);
        entry.device = makedev(major_number, take_number(line, ' ', 16));
        entry.inode = take_number(line, ' ', 10);
        line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
        entry.deleted = line.ends_with(kDeleted);
        entry.path = line.substr(0, line.size() - (entry.deleted ? kDeleted.size() : 0));
        entry.mapping.kind = kind_of(entry);
        const bool continues_file = !entries.empty() && entries.back().device == entry.device &&
                                    entries.back().inode == entry.inode;
        entry.header = continues_file              ? entries.back().header
                       : entry.mapping.offset == 0 ? entry.mapping.start
                                                   : 0;
        entries.push_back(std::move(entry));
    }
    return entries;
}

std::vector<ProcMapping> parse_maps(std::string_view text) {
    std::vector<ProcMapping> entries = parse_all_maps(text);
    std::erase_if(entries, [](const ProcMapping& entry) { return !entry.executable; });
    return entries;
}

bool is_on_overlay(const Fd& file) {
    struct statfs system {};
    return ::fstatfs(file.get(), &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

bool was_replaced_on_overlay(const Fd& file, pid_t tid, const ProcMapping& mapped) {
    // That much holds the program headers and the build id, and no code that a debugger patches.
    constexpr size_t kHeaderSize = 1024;
    std::array<std::byte, kHeaderSize> in_memory{};
    std::array<std::byte, kHeaderSize> in_file{};
    return mapped.header != 0 && is_on_overlay(file) &&
           RemoteMemory(tid).read(mapped.header, in_memory) &&
           ::pread(file.get(), in_file.data(), in_file.size(), 0) >= 0 && in_file != in_memory;
}

std::optional<std::vector<ProcMapping>> read_maps(pid_t tid) {
    const auto text = read_text_file(fmt::format("/proc/{}/maps", tid));
    return text ? std::optional(parse_maps(*text)) : std::nullopt;
}

std::vector<ProcMapping> read_maps_around(pid_t tid, uint64_t address) {
    const auto all = parse_all_maps(read_text_file(fmt::format("/proc/{}/maps", tid)).value_or(""));
    const auto at = std::ranges::find_if(all, [&](auto& one) { return one.mapping.end > address; });
    if (at == all.end() || !at->executable || at->mapping.start > address) {
        return {};
    }
    const auto is_file = [](const ProcMapping& one) { return one.mapping.kind == CodeKind::file; };
    std::vector<ProcMapping> found{*at};
    if (const auto below = std::find_if(std::reverse_iterator(at), all.rend(), is_file);
        below != all.rend()) {
        found.push_back(*below);
    }
    if (const auto above = std::find_if(at + 1, all.end(), is_file); above != all.end()) {
        found.push_back(*above);
    }
    return found;
}

OpenedFile open_mapped_file(pid_t tid, const ProcMapping& mapped) {
    struct Candidate {
        std::string path;
        /// Through these links the inode is evidence enough; a bare path could be on any file
        /// system.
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
        } else if ((fstat(fd.get(), &status) == 0 && status.st_ino == mapped.inode &&
                    (candidate.any_device || status.st_dev == mapped.device)) ||
                   maps_alike(fd, mapped)) {
            return was_replaced_on_overlay(fd, tid, mapped)
                       ? OpenedFile{Fd(), Unnamed::file_changed}
                       : OpenedFile{std::move(fd)};
        }
    }
    return {Fd(), problem};
}

}  // namespace dcprof::process
