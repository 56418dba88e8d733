// SPDX-License-Identifier: GPL-2.0-or-later
// Opens the streams of a perf.data according to its form, and says what was wrong with them.
#include "source/perfdata/reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/text.h"
#include "source/perfdata/format_error.h"
#include "source/perfdata/header.h"
#include "source/perfdata/replay.h"

namespace dcprof::source {
namespace perfdata {
namespace {

struct OpenFile {
    Fd fd;
    std::string name;
    uint64_t size = 0;
    bool is_regular = false;
    Nanoseconds modified = 0;

    OpenFile(Fd file, std::string file_name) : fd(std::move(file)), name(std::move(file_name)) {
        struct stat status {};
        if (::fstat(fd.get(), &status) == 0 && S_ISREG(status.st_mode)) {
            is_regular = true;
            size = status.st_size;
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

class Reading {
public:
    Reading(const MakeResolver& make_resolver, Notices& notices)
        : make_resolver_(make_resolver), notices_(notices) {}

    void read(OpenFile first, Bytes already_read);

private:
    std::vector<std::unique_ptr<Input>> open_inputs(Blocks& blocks, bool foreign);
    void tell_of_stop(const OpenFile& file, const Stop& stop);
    void tell_of_sections(const std::optional<Stop>& stop);
    void tell_of_undecodable(const Replay::Undecodable& records);
    void warn(const std::string& text);

    const MakeResolver& make_resolver_;
    Notices& notices_;
    std::vector<OpenFile> files_;
    FileSections sections_;
    uint64_t total_size_ = 0;
    std::vector<std::string> notes_;
};

void Reading::read(OpenFile first, Bytes already_read) {
    const std::vector<std::byte> start = read_preamble(first, already_read);
    const Preamble preamble = parse_preamble(start);
    if (!preamble.is_pipe() && !first.is_regular) {
        first = OpenFile(store_whole(first.fd.get(), start, notices_), first.name);
    }
    Description description(preamble.foreign);
    if (preamble.is_pipe()) {
        sections_.records = {Preamble::kSize, first.is_regular ? first.size - Preamble::kSize : 0};
    } else {
        sections_ = read_sections(first.fd.get(), first.size, preamble, description);
    }
    Replay replay(description, first.modified, make_resolver_, notices_);
    files_.push_back(std::move(first));
    if (description.is_folder() && !preamble.is_pipe()) {
        open_siblings(files_);
    }

    std::vector<std::unique_ptr<Input>> inputs = open_inputs(replay.blocks(), preamble.foreign);
    const std::vector<std::optional<Stop>> stops = replay.run(std::move(inputs), total_size_);
    if (description.events().empty()) {
        const Stop stop = stops.front().value_or(
            Stop{.offset = Preamble::kSize, .cause = "perf wrote nothing more"});
        refuse("it describes no event before offset {}, where {}", stop.offset, stop.cause);
    }
    tell_of_sections(stops.front());
    for (size_t i = 1; i < stops.size(); i++) {
        if (const std::optional<Stop>& stop = stops[i]) {
            tell_of_stop(files_[i], *stop);
        }
    }
    tell_of_undecodable(replay.undecodable());
    if (description.has_counts_only()) {
        warn(files_.front().name +
             " is from perf stat record, and has counts but no samples; read it with perf stat "
             "report");
    }
    collect::Collector& collector = replay.resolver().collector();
    for (const std::string& note : notes_) {
        collector.log().add_note(note);
    }
    collector.flush();
}

std::vector<std::unique_ptr<Input>> Reading::open_inputs(Blocks& blocks, bool foreign) {
    // Records of the other byte order are turned where they lie, which takes a buffer.
    const size_t window_size =
        foreign ? 0 : std::clamp<size_t>(32 * kMiB / files_.size(), 256 * kKiB, 4 * kMiB);
    std::vector<std::unique_ptr<Input>> inputs;
    for (const OpenFile& file : files_) {
        const Section records = inputs.empty() ? sections_.records : Section{0, file.size};
        inputs.push_back(file.is_regular ? file_input(blocks, file.fd.get(), records, window_size)
                                         : pipe_input(blocks, file.fd.get(), records.offset));
        total_size_ += records.size;
    }
    return inputs;
}

void Reading::tell_of_stop(const OpenFile& file, const Stop& stop) {
    switch (stop.kind) {
    case Stop::Kind::cut:
        return warn(fmt::format(
            "{} is cut short: at offset {}, {}; all whole records before that were read", file.name,
            stop.offset, stop.cause));
    case Stop::Kind::damaged:
        return warn(
            fmt::format("{} is damaged at offset {}: {}; only the records before that were read",
                        file.name, stop.offset, stop.cause));
    case Stop::Kind::text:
        return warn(
            fmt::format("{} has text in place of records from offset {}, and was read up to there; "
                        "keep other output out of perf's pipe",
                        file.name, stop.offset));
    }
}

void Reading::tell_of_sections(const std::optional<Stop>& stop) {
    const OpenFile& file = files_.front();
    const bool is_short = sections_.unfinished || sections_.records_cut;
    if (stop && !(is_short && stop->kind == Stop::Kind::cut)) {
        // Where the records end before the file does, the cause is a wrong size.
        const bool is_inside = stop->kind == Stop::Kind::cut &&
                               file.size > sections_.records.offset + sections_.records.size;
        tell_of_stop(file,
                     is_inside ? Stop{Stop::Kind::damaged, stop->offset, stop->cause} : *stop);
    }
    if (is_short) {
        warn(fmt::format(
            "{} is {} at offset {}; all its whole records were read, but it lacks its list of "
            "build ids and its description of the machine",
            file.name,
            sections_.unfinished ? "unfinished (perf was killed, or is still running) and ends"
                                 : "cut short",
            file.size));
    } else if (!sections_.feature_problem.empty()) {
        warn(fmt::format("{} is cut short or damaged after its records, which were all read: {}",
                         file.name, sections_.feature_problem));
    }
}

void Reading::tell_of_undecodable(const Replay::Undecodable& records) {
    if (records.count != 0) {
        warn(
            fmt::format("{} is damaged: {} of its records, the first {}, are too short for their "
                        "fields or of no known event, and were left out",
                        files_.front().name, records.count,
                        records.first_offset ? fmt::format("at offset {}", *records.first_offset)
                                             : "a compressed one"));
    }
}

/// It stays true of a recording that is made from this one.
void Reading::warn(const std::string& text) {
    notices_.warning(text);
    notes_.push_back(text);
}

}  // namespace
}  // namespace perfdata

bool is_perf_data(Bytes first_eight_bytes) {
    return perfdata::has_magic(first_eight_bytes);
}

void read_perf_data(Fd file, Bytes already_read, const std::string& name,
                    const MakeResolver& make_resolver, Notices& notices) {
    try {
        perfdata::Reading(make_resolver, notices).read({std::move(file), name}, already_read);
    } catch (const perfdata::FormatError& error) {
        fail("cannot read {}: {}", name, error.what());
    }
}

}  // namespace dcprof::source
