// SPDX-License-Identifier: GPL-2.0-or-later
// The header of a perf.data, and the sections that it points to.
#include "source/perfdata/header.h"

#include <unistd.h>

#include <bitset>
#include <cerrno>

#include "source/perfdata/byte_order.h"

namespace dcprof::source::perfdata {
namespace {

constexpr size_t kHeaderWithoutFeatures = 72;
constexpr size_t kFeatureBits = 256;
constexpr size_t kWholeHeader = kHeaderWithoutFeatures + kFeatureBits / 8;
constexpr size_t kSectionSize = 16;
/// 4,000 events on 1,000 CPUs have half as many bytes of ids.
constexpr uint64_t kLargestSection = 64 * kMiB;

Section read_section(FieldReader& in) {
    const auto offset = in.number<uint64_t>();
    return {offset, in.number<uint64_t>()};
}

/// The bitmap is an array of the recorder's `long`. In the other byte order the width of that
/// shows only by where a feature lies that every file has.
std::bitset<kFeatureBits> read_feature_bits(Bytes bytes, bool foreign) {
    const auto read_as = [&]<typename Long>(Long /*width*/) {
        std::bitset<kFeatureBits> bits;
        FieldReader in(bytes, foreign);
        for (size_t at = 0; at < kFeatureBits; at += 8 * sizeof(Long)) {
            bits |= std::bitset<kFeatureBits>(in.number<Long>()) << at;
        }
        return bits;
    };
    const auto narrow = read_as(uint32_t{});
    const auto wide = read_as(uint64_t{});
    const auto host = static_cast<size_t>(Feature::host);
    return narrow[host] && !wide[host] ? narrow : wide;
}

class SectionReader {
public:
    SectionReader(int fd, uint64_t file_size, Description& description)
        : fd_(fd), file_size_(file_size), description_(description) {}

    /// The result lasts until the next call.
    FieldReader read(Section section, std::string_view what);
    void read_events(Section attrs, uint64_t entry_size);
    void read_tracepoint_names(Section names);
    std::string read_features(uint64_t table_offset, const std::bitset<kFeatureBits>& features);

private:
    void check_within(Section section, std::string_view what) const;

    int fd_;
    uint64_t file_size_;
    Description& description_;
    std::vector<std::byte> bytes_;
};

void SectionReader::check_within(Section section, std::string_view what) const {
    if (section.offset > file_size_ || section.size > file_size_ - section.offset) {
        refuse("{} at offset {} takes {} bytes, but the file ends at {}", what, section.offset,
               section.size, file_size_);
    }
}

FieldReader SectionReader::read(Section section, std::string_view what) {
    if (section.size == 0) {
        return {{}, description_.is_foreign()};
    }
    check_within(section, what);
    if (section.size > kLargestSection) {
        refuse("{} at offset {} takes {} bytes, and the limit is {}", what, section.offset,
               section.size, format_size(kLargestSection));
    }
    bytes_.resize(section.size);
    errno = EIO;
    if (::pread(fd_, bytes_.data(), bytes_.size(), static_cast<off_t>(section.offset)) !=
        static_cast<ssize_t>(bytes_.size())) {
        refuse("{} at offset {} cannot be read: {}", what, section.offset, error_text(errno));
    }
    return {bytes_, description_.is_foreign()};
}

void SectionReader::read_events(Section attrs, uint64_t entry_size) {
    constexpr uint64_t kSmallestEntry = 64 + kSectionSize;
    if (entry_size < kSmallestEntry || attrs.size < entry_size) {
        refuse("the header at offset 16 gives {} bytes to the events, and {} to each", attrs.size,
               entry_size);
    }
    const Bytes all = read(attrs, "the list of events").rest();
    const std::vector<std::byte> entries(all.begin(), all.end());
    uint64_t id_bytes = 0;
    for (FieldReader in(entries, description_.is_foreign()); in.remaining() >= entry_size;) {
        const Bytes attr = in.take(entry_size - kSectionSize);
        const Section ids = read_section(in);
        description_.add_event(attr, read(ids, "the list of an event's ids").rest());
        id_bytes += ids.size;
        if (id_bytes > std::min(file_size_, kLargestSection)) {
            refuse("the events at offset {} have {} bytes of ids, which is too many", attrs.offset,
                   id_bytes);
        }
    }
}

void SectionReader::read_tracepoint_names(Section names) {
    constexpr size_t kEntrySize = 72;
    if (names.offset > file_size_ ||
        names.size > std::min(file_size_ - names.offset, kLargestSection)) {
        return;  // Nothing has used the section since 2013, and the records do not need it.
    }
    for (FieldReader in = read(names, "the list of tracepoints"); in.remaining() >= kEntrySize;) {
        description_.add_tracepoint_name(in.take(kEntrySize));
    }
}

std::string SectionReader::read_features(uint64_t table_offset,
                                         const std::bitset<kFeatureBits>& features) {
    std::string problem;
    for (size_t feature = 0, entry = 0; feature < kFeatureBits;
         entry += features[feature++] ? 1 : 0) {
        if (!features[feature]) {
            continue;
        }
        try {
            const std::string what = fmt::format("feature section {}", feature);
            FieldReader in =
                read({table_offset + entry * kSectionSize, kSectionSize}, "the table of features");
            const Section section = read_section(in);
            if (!is_wanted(feature)) {
                check_within(section, what);
            } else if (!description_.add_feature(static_cast<Feature>(feature),
                                                 read(section, what).rest())) {
                refuse("{} at offset {} is too short for its fields", what, section.offset);
            }
        } catch (const FormatError& error) {
            problem = problem.empty() ? error.what() : problem;
        }
    }
    return problem;
}

}  // namespace

Preamble parse_preamble(Bytes bytes) {
    ByteReader in(bytes);
    const std::string_view magic = as_text(in.take(8));
    const auto size = in.read<uint64_t>();
    if (in.failed()) {
        refuse("it ends at offset {}, inside its header", bytes.size());
    }
    // The first version's magic is the same in both orders.
    const bool foreign = magic == "PERFFILE" ? turned(size) < size : magic != "PERFILE2";
    const Preamble preamble{.foreign = foreign, .header_size = foreign ? turned(size) : size};
    if (!preamble.is_pipe() && preamble.header_size < kHeaderWithoutFeatures) {
        refuse("the header's size at offset 8 is {}, which is too small", preamble.header_size);
    }
    return preamble;
}

FileSections read_sections(int fd, uint64_t file_size, const Preamble& preamble,
                           Description& description) {
    SectionReader reader(fd, file_size, description);
    FieldReader in =
        reader.read({0, std::min<uint64_t>(preamble.header_size, kWholeHeader)}, "the header");
    in.take(Preamble::kSize);
    const auto attr_entry_size = in.number<uint64_t>();
    const Section attrs = read_section(in);
    const Section records = read_section(in);
    const Section tracepoints = read_section(in);
    const auto features = read_feature_bits(in.rest(), preamble.foreign);

    if (records.offset < kHeaderWithoutFeatures) {
        refuse("the header at offset 40 puts the records at {}, inside itself", records.offset);
    }
    reader.read_events(attrs, attr_entry_size);
    reader.read_tracepoint_names(tracepoints);

    const uint64_t start = std::min(records.offset, file_size);
    FileSections sections{.records = {start, file_size - start},
                          .unfinished = records.size == 0,
                          .records_cut = records.size > file_size - start};
    if (!sections.unfinished && !sections.records_cut) {
        sections.records.size = records.size;
        sections.feature_problem = reader.read_features(start + records.size, features);
    } else if (features[static_cast<size_t>(Feature::folder)]) {
        description.add_feature(Feature::folder, {});
    }
    return sections;
}

}  // namespace dcprof::source::perfdata
