// SPDX-License-Identifier: GPL-2.0-or-later
// Finding and reading source files.
#include "analysis/source_text.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/file.h"

namespace dcprof::analysis {
namespace {

constexpr uint64_t kLargestSource = 256 * kMiB;

std::vector<std::string> source_candidates(const std::string& path, const SourceSearch& search) {
    std::string rest = path;
    for (const std::string& base : search.base_folders) {
        const std::string prefix = base.ends_with('/') ? base : base + '/';
        if (path.starts_with(prefix)) {
            rest = path.substr(prefix.size());
            break;
        }
    }
    // With a prefix given, the user has said what is left; without, it is worked out.
    const bool may_shorten = search.base_folders.empty();
    std::vector<std::string> candidates;
    size_t start = 0;
    do {
        for (const std::string& folder : search.search_folders) {
            candidates.push_back(folder + '/' + rest.substr(start));
        }
        start = rest.find('/', start) + 1;
    } while (may_shorten && start != 0);
    candidates.push_back(path);
    return candidates;
}

std::vector<std::string> lines_of(std::string_view text) {
    std::vector<std::string> lines;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        lines.emplace_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    }
    return lines;
}

}  // namespace

SourceText read_source(const std::string& path, const SourceSearch& search) {
    SourceText source;
    for (const std::string& candidate : source_candidates(path, search)) {
        const Fd file = open_regular_file(candidate);
        struct stat status {};
        if (!file || ::fstat(file.get(), &status) != 0) {
            source.problem = errno == EINVAL ? "it is no regular file" : error_text(errno);
            continue;
        }
        if (static_cast<uint64_t>(status.st_size) > kLargestSource) {
            return {.problem = "it is larger than " + format_size(kLargestSource)};
        }
        std::string text(static_cast<size_t>(status.st_size), '\0');
        const ssize_t count = read_fully(file.get(), std::as_writable_bytes(std::span(text)));
        if (count < 0) {
            return {.problem = error_text(errno)};
        }
        text.resize(static_cast<size_t>(count));
        return {candidate, lines_of(text), nanoseconds_of(status.st_mtim)};
    }
    return source;
}

}  // namespace dcprof::analysis
