// SPDX-License-Identifier: GPL-2.0-or-later
// The feature sections, and the records that stand for them in a piped stream.
#include "source/perfdata/description.h"

#include "base/text.h"
#include "source/perfdata/byte_order.h"

namespace dcprof::source::perfdata {
namespace {

constexpr size_t kSmallestAttr = 64;
constexpr uint64_t kLongestDescription = 64 * kMiB;

/// From what `uname -m` says.
Architecture architecture_named(std::string_view name) {
    if (name == "x86_64" || name == "amd64") {
        return Architecture::x86_64;
    }
    if (name == "aarch64" || name == "arm64") {
        return Architecture::arm64;
    }
    if (name == "x86" || name == "x86_32" || (name.starts_with('i') && name.ends_with("86"))) {
        return Architecture::i386;
    }
    return name.starts_with("arm") && !name.ends_with('b') ? Architecture::arm
                                                           : Architecture::unknown;
}

std::vector<std::string> read_strings(FieldReader& in) {
    constexpr uint32_t kMostStrings = 1 << 18;
    std::vector<std::string> strings;
    for (auto left = std::min(in.number<uint32_t>(), kMostStrings); left > 0 && !in.failed();
         left--) {
        strings.emplace_back(in.string());
    }
    return strings;
}

}  // namespace

bool is_wanted(uint64_t feature) {
    using enum Feature;
    constexpr std::array kWanted{build_ids,    host,      kernel_release, version,
                                 architecture, cpu_count, cpu_model,      command_line,
                                 event_names,  pmu_names, groups,         counts_only,
                                 sample_times, folder,    clock,          simpleperf};
    return std::any_of(kWanted.begin(), kWanted.end(),
                       [&](Feature wanted) { return static_cast<uint64_t>(wanted) == feature; });
}

/// Where the machine is not told, as when perf was killed, it is most likely this one.
Description::Description(bool foreign)
    : foreign_(foreign),
      session_{.backend = "perf.data",
               .producer = "perf",
               .architecture = foreign ? Architecture::unknown : kNativeArchitecture} {}

void Description::add_event(Bytes attr, Bytes ids) {
    if (events_.size() == kMaxEvents) {
        refuse("it has more than {} events", kMaxEvents);
    }
    DescribedEvent event{.attr = perf::Attr::from(attr)};
    if (foreign_) {
        event.attr = turned_attr(event.attr);
    }
    for (FieldReader in(ids, foreign_); in.remaining() >= sizeof(uint64_t);) {
        event.ids.push_back(in.number<uint64_t>());
    }
    if (!event.ids.empty()) {
        event_by_first_id_.emplace(event.ids.front(), events_.size());
    }
    events_.push_back(std::move(event));
}

bool Description::add_feature(Feature feature, Bytes bytes) {
    FieldReader in(bytes, foreign_);
    switch (feature) {
    case Feature::build_ids:
        return add_build_ids(bytes);
    case Feature::event_names:
        return add_event_names(bytes);
    case Feature::groups:
        return add_groups(bytes);
    case Feature::host:
        session_.host = in.string();
        break;
    case Feature::kernel_release:
        session_.kernel_release = in.string();
        break;
    case Feature::version:
        session_.producer = trim("perf " + std::string(in.string()));
        break;
    case Feature::simpleperf:
        session_.producer = "simpleperf";
        break;
    case Feature::architecture:
        session_.architecture = architecture_named(in.string());
        break;
    case Feature::cpu_count: {
        // Those online and those present, which the versions of perf put in either order.
        const auto first = in.number<uint32_t>();
        session_.cpu_count = std::min(first, in.number<uint32_t>());
        break;
    }
    case Feature::cpu_model:
        session_.cpu_model = in.string();
        break;
    case Feature::command_line:
        session_.command_line = read_strings(in);
        break;
    case Feature::pmu_names:
        for (auto left = in.number<uint32_t>(); left > 0 && !in.failed(); left--) {
            const auto type = in.number<uint32_t>();
            pmu_names_[type] = in.string();
        }
        break;
    case Feature::sample_times:
        session_.start_time = in.number<uint64_t>();
        break;
    case Feature::clock: {
        in.take(2 * sizeof(uint32_t));  // A version, and which clock.
        const auto wall_clock = in.number<uint64_t>();
        session_.wall_clock_offset = wall_clock - in.number<uint64_t>();
        break;
    }
    case Feature::folder:
        is_folder_ = true;
        break;
    case Feature::counts_only:
        has_counts_only_ = true;
        break;
    }
    // perf leaves a feature empty in a pipe when it has nothing to say.
    return !in.failed() || bytes.empty();
}

bool Description::add_record(perf::RawRecord record) {
    const bool is_kept =
        record.type() == perf::RecordType::attr || record.type() == perf::RecordType::build_id ||
        record.type() == perf::RecordType::event_type || record.type() == perf::RecordType::feature;
    if (is_kept && (record_bytes_ += record.size()) > kLongestDescription) {
        refuse("its events, features and build ids take more than {}",
               format_size(kLongestDescription));
    }
    switch (record.type()) {
    case perf::RecordType::attr:
        return add_attr_record(record.body());
    case perf::RecordType::build_id:
        return add_build_id(record.misc(), record.body());
    case perf::RecordType::event_update:
        return add_event_update(record.body());
    case perf::RecordType::event_type:
        add_tracepoint_name(record.body());
        return true;
    case perf::RecordType::feature: {
        FieldReader in(record.body(), foreign_);
        const auto feature = in.number<uint64_t>();
        // The records after a damaged feature are as good without it.
        if (is_wanted(feature)) {
            add_feature(static_cast<Feature>(feature), in.rest());
        }
        return !in.failed();
    }
    default:
        return true;
    }
}

bool Description::add_attr_record(Bytes body) {
    FieldReader in(body, foreign_);
    in.take(sizeof(uint32_t));
    const size_t stated = in.number<uint32_t>();
    const size_t size = stated != 0 ? stated : kSmallestAttr;
    if (size < kSmallestAttr || size > body.size()) {
        return false;
    }
    add_event(body.first(size), body.subspan(size));
    return true;
}

bool Description::add_event_update(Bytes body) {
    constexpr uint64_t kName = 2;
    FieldReader in(body, foreign_);
    const auto what = in.number<uint64_t>();
    const auto event = event_by_first_id_.find(in.number<uint64_t>());
    if (what == kName && event != event_by_first_id_.end()) {
        events_[event->second].name = text_at(in.rest());
    }
    return !in.failed();
}

void Description::add_tracepoint_name(Bytes entry) {
    FieldReader in(entry, foreign_);
    const auto config = in.number<uint64_t>();
    tracepoint_names_[config] = text_at(in.rest());
}

bool Description::add_event_names(Bytes bytes) {
    FieldReader in(bytes, foreign_);
    const auto count = in.number<uint32_t>();
    const auto attr_size = in.number<uint32_t>();
    for (size_t i = 0; i < count && !in.failed(); i++) {
        in.take(attr_size);
        const uint64_t id_count = in.number<uint32_t>();
        const std::string_view name = in.string();
        FieldReader ids(in.take(id_count * sizeof(uint64_t)), foreign_);
        const auto found = event_by_first_id_.find(ids.number<uint64_t>());
        const size_t index = found != event_by_first_id_.end() ? found->second : i;
        if (!in.failed() && index < events_.size()) {
            events_[index].name = name;
        }
    }
    return !in.failed();
}

bool Description::add_groups(Bytes bytes) {
    FieldReader in(bytes, foreign_);
    const auto count = in.number<uint32_t>();
    size_t next = 0;  // Groups come in order and do not overlap.
    for (uint32_t group = 1; group <= count && !in.failed(); group++) {
        in.string();
        const size_t leader = in.number<uint32_t>();
        const size_t end = std::min(leader + in.number<uint32_t>(), events_.size());
        for (next = std::max(next, leader); next < end; next++) {
            events_[next].group = group;
        }
    }
    return !in.failed();
}

bool Description::add_build_ids(Bytes bytes) {
    // Before Linux 2.6.35 an entry had no pid, which shows by where the kernel's name begins.
    constexpr size_t kOldNameOffset = 32;
    lists_no_pids_ = bytes.size() > kOldNameOffset &&
                     as_text(bytes.subspan(kOldNameOffset)).starts_with(kKernelImage);
    for (FieldReader in(bytes, foreign_); in.remaining() != 0;) {
        in.take(sizeof(uint32_t));
        const auto misc = in.number<uint16_t>();
        const uint64_t size = in.number<uint16_t>();
        if (!add_build_id(misc, in.take(size - perf::RawRecord::kHeaderSize))) {
            return false;
        }
    }
    return true;
}

bool Description::add_build_id(uint16_t misc, Bytes body) {
    constexpr size_t kRoom = 20;
    ByteReader in(body);
    in.take(lists_no_pids_ ? 0 : sizeof(uint32_t));  // The pid of a guest.
    Bytes id = in.take(kRoom);
    const size_t size = in.read<uint8_t>();
    in.take(3);
    if (in.failed()) {
        return false;
    }
    if ((misc & perf::misc::kBuildIdSized) != 0) {
        id = id.first(std::min(size, kRoom));
    }
    // Before Linux 5.10 perf padded a shorter id with zeros.
    while (!id.empty() && id.size() % 4 == 0 && load<uint32_t>(id.last(4).data()) == 0 &&
           (misc & perf::misc::kBuildIdSized) == 0) {
        id = id.first(id.size() - 4);
    }
    const uint16_t mode = misc & perf::misc::kModeMask;
    if (!id.empty() && mode != perf::misc::kGuestKernel && mode != perf::misc::kGuestUser) {
        // perf lists the kernel under the path of its vmlinux, if it found one.
        const std::string_view path = text_at(in.rest());
        const bool is_kernel =
            mode == perf::misc::kKernel &&
            (path.starts_with("[kernel.") ||
             (path.starts_with('/') && base_name(path).find(".ko") == std::string_view::npos));
        build_ids_.emplace_back(is_kernel ? kKernelImage : path, to_hex(id));
    }
    return true;
}

Session Description::session() const {
    Session session = session_;
    for (const DescribedEvent& event : events_) {
        if (event.attr.samples(perf::field::kUserStack)) {
            session.call_graph = CallGraph::dwarf;
        } else if (event.attr.samples(perf::field::kCallchain)) {
            session.call_graph = std::max(session.call_graph, CallGraph::frame_pointers);
        }
    }
    return session;
}

}  // namespace dcprof::source::perfdata
