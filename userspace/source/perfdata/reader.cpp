// SPDX-License-Identifier: GPL-2.0-or-later
// Opens the streams of a perf.data according to its form, and says what was wrong with them.
#include "source/perfdata/reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <queue>

#include "base/text.h"
#include "source/perfdata/header.h"
#include "source/perfdata/scanner.h"

namespace dcprof::source {
namespace perfdata {
namespace {

struct OpenFile {
    Fd fd;
    std::string name;
    uint64_t size = 0;
    bool is_regular = false;
    Nanoseconds modified = 0;
    Section records;  ///< Only the file with the header has anything else.

    OpenFile(Fd file, std::string file_name) : fd(std::move(file)), name(std::move(file_name)) {
        struct stat status {};
        if (::fstat(fd.get(), &status) == 0 && S_ISREG(status.st_mode)) {
            is_regular = true;
            records.size = size = status.st_size;
            modified = nanoseconds_of(status.st_mtim);
        }
    }
};

std::vector<std::byte> read_preamble(const OpenFile& file, Bytes already_read) {
    std::vector<std::byte> bytes(Preamble::kSize);
    const size_t known = file.is_regular ? 0 : std::min(already_read.size(), bytes.size());
    std::copy_n(already_read.begin(), known, bytes.begin());
    const ssize_t count = file.is_regular
                              ? ::pread(file.fd.get(), bytes.data(), bytes.size(), 0)
                              : read_fully(file.fd.get(), std::span(bytes).subspan(known));
    if (count < 0) {
        refuse("{}", error_text(errno));
    }
    bytes.resize(known + count);
    return bytes;
}

/// A file has its build ids and its events' names after its records, so one that comes through a
/// pipe has to be stored before it can be read.
Fd store_whole(int pipe, Bytes start, Notices& notices) {
    const char* variable = ::secure_getenv("TMPDIR");
    const std::string folder = variable != nullptr && *variable != '\0' ? variable : "/var/tmp";
    std::string path = folder + "/dcprof-XXXXXX";
    Fd copy(::mkostemp(path.data(), O_CLOEXEC));
    bool stored = copy && ::unlink(path.c_str()) == 0 && write_fully(copy.get(), start);
    std::vector<std::byte> buffer(kMiB);
    for (uint64_t done = 0; stored; done += buffer.size()) {
        const ssize_t count = read_fully(pipe, buffer);
        stored = count >= 0 && write_fully(copy.get(), Bytes(buffer).first(count));
        if (stored && static_cast<size_t>(count) < buffer.size()) {
            return copy;
        }
        notices.progress(done, 0);
    }
    refuse("it cannot be copied to {}: {}; name the file instead of piping it, or set TMPDIR",
           folder, error_text(errno));
}

/// `perf record --threads` writes data.0, data.1 and so on beside the file with the header.
void open_siblings(std::vector<OpenFile>& files) {
    const std::string name = files.front().name;
    const std::string folder = name.substr(0, name.size() - base_name(name).size());
    for (const std::string& entry : list_folder(folder.empty() ? "." : folder)) {
        if (entry.starts_with("data.") && parse_unsigned(std::string_view(entry).substr(5))) {
            Fd file = open_regular_file(folder + entry);
            if (!file) {
                refuse("its part {} cannot be opened: {}", entry, error_text(errno));
            }
            files.emplace_back(std::move(file), folder + entry);
        }
    }
    if (files.size() == 1) {
        refuse(
            "its samples are in the files data.0, data.1 and so on; name the folder that perf "
            "record --threads wrote");
    }
}

std::string describe_stop(const OpenFile& file, const Stop& stop) {
    if (stop.kind == Stop::Kind::cut) {
        return fmt::format(
            "{} is cut short: at offset {}, {}; all whole records before that were read", file.name,
            stop.offset, stop.cause);
    }
    if (stop.kind == Stop::Kind::damaged) {
        return fmt::format("{} is damaged at offset {}: {}; only the records before that were read",
                           file.name, stop.offset, stop.cause);
    }
    return fmt::format(
        "{} has text in place of records from offset {}, and was read up to there; "
        "keep other output out of perf's pipe",
        file.name, stop.offset);
}

/// What is wrong with the file that has the header.
std::vector<std::string> problems_of(const OpenFile& file, const FileSections& sections,
                                     std::optional<Stop> stop) {
    std::vector<std::string> problems;
    const bool is_short = sections.unfinished || sections.records_cut;
    if (stop && !(is_short && stop->kind == Stop::Kind::cut)) {
        // Where the records end before the file does, the cause is a wrong size.
        if (stop->kind == Stop::Kind::cut &&
            file.size > sections.records.offset + sections.records.size) {
            stop->kind = Stop::Kind::damaged;
        }
        problems.push_back(describe_stop(file, *stop));
    }
    if (is_short) {
        problems.push_back(fmt::format(
            "{} is {} at offset {}; all its whole records were read, but it lacks its list of "
            "build ids and its description of the machine",
            file.name,
            sections.unfinished ? "unfinished (perf was killed, or is still running) and ends"
                                : "cut short",
            file.size));
    } else if (!sections.feature_problem.empty()) {
        problems.push_back(
            fmt::format("{} is cut short or damaged after its records, which were all read: {}",
                        file.name, sections.feature_problem));
    }
    return problems;
}

/// Reads streams that were written side by side, and returns why each stopped early, if it did.
std::vector<std::optional<Stop>> replay_files(Replay& replay, const std::vector<OpenFile>& files,
                                              bool foreign) {
    // Records of the other byte order are turned where they lie, which takes a buffer.
    const size_t window_size =
        foreign ? 0 : std::clamp<size_t>(32 * kMiB / files.size(), 256 * kKiB, 4 * kMiB);
    // The stream that is furthest behind goes next, so that early records need not wait long.
    using Turn = std::pair<Nanoseconds, size_t>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    std::vector<Scanner> scanners;
    for (const OpenFile& file : files) {
        turns.emplace(0, scanners.size());
        scanners.emplace_back(
            replay,
            file.is_regular ? FileInput(replay.blocks(), file.fd.get(), file.records, window_size)
                            : FileInput(replay.blocks(), file.fd.get(), file.records.offset),
            foreign);
    }
    std::vector<std::optional<Stop>> stops(scanners.size());
    while (!turns.empty()) {
        const size_t index = turns.top().second;
        turns.pop();
        if (scanners[index].step()) {
            turns.emplace(replay.order().last_added(), index);
        } else {
            stops[index] = scanners[index].stop();
        }
    }
    replay.finish();
    return stops;
}

void read_file(OpenFile first, Bytes already_read, const MakeResolver& make_resolver,
               Notices& notices) {
    const std::string name = first.name;
    const std::vector<std::byte> start = read_preamble(first, already_read);
    const Preamble preamble = parse_preamble(start);
    if (!preamble.is_pipe() && !first.is_regular) {
        first = OpenFile(store_whole(first.fd.get(), start, notices), name);
    }
    Description description(preamble.foreign);
    FileSections sections;
    if (preamble.is_pipe()) {
        sections.records = {Preamble::kSize, first.is_regular ? first.size - Preamble::kSize : 0};
    } else {
        sections = read_sections(first.fd.get(), first.size, preamble, description);
    }
    first.records = sections.records;
    std::vector<OpenFile> files;
    files.push_back(std::move(first));
    if (description.is_folder() && !preamble.is_pipe()) {
        open_siblings(files);
    }

    uint64_t total_size = 0;
    for (const OpenFile& file : files) {
        total_size += file.records.size;
    }
    Replay replay(description, files.front().modified, files.size(), total_size, make_resolver,
                  notices);
    const auto stops = replay_files(replay, files, preamble.foreign);
    if (description.events().empty()) {
        const Stop stop = stops.front().value_or(
            Stop{.offset = Preamble::kSize, .cause = "perf wrote nothing more"});
        refuse("it describes no event before offset {}, where {}", stop.offset, stop.cause);
    }
    std::vector<std::string> problems = problems_of(files.front(), sections, stops.front());
    for (size_t i = 1; i < stops.size(); i++) {
        if (const std::optional<Stop>& stop = stops[i]) {
            problems.push_back(describe_stop(files[i], *stop));
        }
    }
    if (const auto [count, offset] = replay.undecodable(); count != 0) {
        problems.push_back(fmt::format(
            "{} is damaged: {} of its records, the first {}, are too short for their "
            "fields or of no known event, and were left out",
            name, count, offset ? fmt::format("at offset {}", *offset) : "a compressed one"));
    }
    if (description.has_counts_only()) {
        problems.push_back(
            name +
            " is from perf stat record, and has counts but no samples; read it with perf stat "
            "report");
    }
    for (const std::string& problem : problems) {
        notices.warning(problem);
        // It stays true of a recording that is made from this one.
        replay.resolver().log().add_note(problem);
    }
    replay.resolver().collector().flush();
}

}  // namespace
}  // namespace perfdata

bool is_perf_data(Bytes first_eight_bytes) {
    const std::string_view magic = as_text(first_eight_bytes).substr(0, 8);
    return magic == "PERFILE2" || magic == "2ELIFREP" || magic == "PERFFILE";
}

void read_perf_data(Fd file, Bytes already_read, const std::string& name,
                    const MakeResolver& make_resolver, Notices& notices) {
    try {
        perfdata::read_file({std::move(file), name}, already_read, make_resolver, notices);
    } catch (const perfdata::FormatError& error) {
        fail("cannot read {}: {}", name, error.what());
    }
}

}  // namespace dcprof::source
