// SPDX-License-Identifier: GPL-2.0-or-later
// What a perf.data says beside the kernel's records: its events, its machine and its build ids.
// A file has that in sections around the records, and a piped stream in records of the tool's own.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "model/session.h"
#include "perf_event/format.h"

namespace dcprof::source::perfdata {

/// A perf.data that cannot be read at all. The reader puts the file's name before the message,
/// which it must not do to an Error of the sink's.
class FormatError : public Error {
public:
    using Error::Error;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
    throw FormatError(fmt::format(format, std::forward<Args>(args)...));
}

/// The numbers of perf's feature sections, of which only these are read.
enum class Feature : uint8_t {
    build_ids = 2,
    host = 3,
    kernel_release = 4,
    version = 5,
    architecture = 6,
    cpu_count = 7,
    cpu_model = 8,
    command_line = 11,
    event_names = 12,
    pmu_names = 16,
    groups = 17,
    counts_only = 19,
    sample_times = 21,
    folder = 24,
    clock = 29,
    simpleperf = 129,
};

bool is_wanted(uint64_t feature);

struct DescribedEvent {
    perf::Attr attr;
    std::vector<uint64_t> ids;
    std::string name;  ///< Empty if the file gives none.
    uint32_t group = 0;
};

class Description {
public:
    static constexpr size_t kMaxEvents = 16384;

    explicit Description(bool foreign);

    // Each of these returns false if the bytes are damaged, and keeps what came before that.

    /// `attr` may be of any size. Too many events are an Error.
    void add_event(Bytes attr, Bytes ids);
    bool add_feature(Feature feature, Bytes bytes);
    /// A record of the tool's own. Those that describe nothing are skipped.
    bool add_record(perf::RawRecord record);
    /// An entry in the list of names that old versions of perf kept for tracepoints.
    void add_tracepoint_name(Bytes entry);

    bool is_foreign() const { return foreign_; }
    bool is_folder() const { return is_folder_; }
    bool has_counts_only() const { return has_counts_only_; }
    const std::vector<DescribedEvent>& events() const { return events_; }
    /// With the name that perf would show.
    Event event(size_t index) const;
    Session session() const;

    /// Paths and their build ids in hex, in the order of the file. A path may come several times.
    const std::vector<std::pair<std::string, std::string>>& build_ids() const { return build_ids_; }

private:
    bool add_build_id(uint16_t misc, Bytes body);
    bool add_build_ids(Bytes bytes);
    bool add_event_names(Bytes bytes);
    bool add_groups(Bytes bytes);
    bool add_attr_record(Bytes body);
    bool add_event_update(Bytes body);
    std::string name_from_attr(const perf::Attr& attr) const;

    bool foreign_;
    bool lists_no_pids_ = false;
    bool is_folder_ = false;
    bool has_counts_only_ = false;
    uint64_t record_bytes_ = 0;
    Session session_;
    std::vector<DescribedEvent> events_;
    std::unordered_map<uint64_t, size_t> event_by_first_id_;
    std::vector<std::pair<std::string, std::string>> build_ids_;
    std::map<uint32_t, std::string> pmu_names_;
    std::map<uint64_t, std::string> tracepoint_names_;
};

}  // namespace dcprof::source::perfdata
