// SPDX-License-Identifier: GPL-2.0-or-later
// pprof's profile.proto, gzipped. The ids in it are our numbers plus one, since 0 means "none".
//
// A recording has no run-time addresses, so each image is described as if it were loaded at its
// ELF addresses. Those are the ones that objdump shows, and that `pprof -disasm` needs.
#include <zlib.h>

#include <array>
#include <map>
#include <new>
#include <protozero/pbf_builder.hpp>

#include "analysis/trust.h"
#include "base/text.h"
#include "export/formats.h"
#include "export/kernel_addresses.h"
#include "export/numbering.h"

namespace dcprof::exports {
namespace {

enum class ProfileField : protozero::pbf_tag_type {
    sample_type = 1,
    sample = 2,
    mapping = 3,
    location = 4,
    function = 5,
    string_table = 6,
    time_nanos = 9,
    duration_nanos = 10,
    period_type = 11,
    period = 12,
    comment = 13,
    default_sample_type = 14,
};
enum class ValueTypeField : protozero::pbf_tag_type { type = 1, unit };
enum class SampleField : protozero::pbf_tag_type { location_id = 1, value, label };
enum class LabelField : protozero::pbf_tag_type { key = 1, str, num };
enum class LocationField : protozero::pbf_tag_type { id = 1, mapping_id, address, line };
enum class LineField : protozero::pbf_tag_type { function_id = 1, line };
enum class FunctionField : protozero::pbf_tag_type {
    id = 1,
    name,
    system_name,
    filename,
    start_line
};
enum class MappingField : protozero::pbf_tag_type {
    id = 1,
    memory_start,
    memory_limit,
    file_offset,
    filename,
    build_id,
    has_functions,
    has_filenames,
    has_line_numbers,
    has_inline_frames,
};

template <typename Field>
using Message = protozero::pbf_builder<Field>;

class Gzip {
public:
    explicit Gzip(Output& out) : out_(out) {
        constexpr int kGzipHeader = 16;
        if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipHeader, MAX_MEM_LEVEL,
                         Z_DEFAULT_STRATEGY) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    Gzip(const Gzip&) = delete;
    ~Gzip() { deflateEnd(&stream_); }

    /// Takes less than 4 GiB at a time. `flush` is Z_FINISH for the last bytes.
    void write(std::string_view bytes, int flush = Z_NO_FLUSH) {
        std::array<char, 64 * kKiB> buffer;
        stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
        stream_.avail_in = static_cast<uInt>(bytes.size());
        do {
            stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
            stream_.avail_out = buffer.size();
            deflate(&stream_, flush);
            out_.write({buffer.data(), buffer.size() - stream_.avail_out});
        } while (stream_.avail_out == 0);
    }

private:
    Output& out_;
    z_stream stream_{};
};

/// The sampled part of a segment, or of an image that has none.
struct PprofMapping {
    ImageId image = kNoImage;
    Segment segment;
    bool has_lines = false;
};

class PprofWriter {
public:
    PprofWriter(analysis::Profile& profile, const Settings& settings, Output& out)
        : profile_(profile), catalog_(profile.catalog()), settings_(settings), gzip_(out) {
        strings_("");
    }

    void write() {
        write_sample_types();
        write_samples();
        write_locations();
        write_mappings();
        write_functions();
        write_summary();
        for (const std::string& text : strings_.keys()) {
            message_.add_string(ProfileField::string_table, text);
            flush_if_full();
        }
        gzip_.write(buffer_, Z_FINISH);
    }

private:
    uint32_t string(std::string_view text) { return strings_(printable(text)); }
    std::string period_name(EventId id) const;
    void write_value_type(ProfileField field, std::string_view type, bool is_time);
    void write_sample_types();
    std::vector<std::string> encode_labels(const Task& task);
    void write_samples();
    uint32_t mapping_for(const Location& location);
    void write_locations();
    void write_mappings();
    void write_functions();
    void write_summary();

    /// The fields of a message may come in any order, so they can leave as they are made.
    void flush_if_full() {
        if (buffer_.size() > kMiB) {
            gzip_.write(buffer_);
            buffer_.clear();
        }
    }

    analysis::Profile& profile_;
    const Catalog& catalog_;
    const Settings& settings_;
    KernelAddresses addresses_{catalog_, settings_.disclosure.kernel_addresses};
    Gzip gzip_;
    std::string buffer_;
    Message<ProfileField> message_{buffer_};
    Numbering<std::string> strings_;
    Numbering<LocationId> locations_;   ///< kNoLocation is the root of the cut stacks.
    Numbering<uint64_t> functions_;     ///< By function and source file.
    Numbering<uint64_t> mapping_keys_;  ///< By image and segment.
    std::vector<PprofMapping> mappings_;
};

/// Stores of profiles know CPU time as "samples" and "cpu".
std::string PprofWriter::period_name(EventId id) const {
    const Event& event = catalog_[id];
    const bool is_cpu_time = event.counts_nanoseconds() && !event.off_cpu;
    return is_cpu_time && settings_.events.size() == 1 ? "cpu" : event.name;
}

void PprofWriter::write_value_type(ProfileField field, std::string_view type, bool is_time) {
    Message<ValueTypeField> value_type(message_, field);
    value_type.add_int64(ValueTypeField::type, string(type));
    value_type.add_int64(ValueTypeField::unit, string(is_time ? "nanoseconds" : "count"));
}

void PprofWriter::write_sample_types() {
    for (const EventId id : settings_.events) {
        const Event& event = catalog_[id];
        write_value_type(ProfileField::sample_type,
                         settings_.events.size() == 1 ? "samples" : event.name + "_samples", false);
        write_value_type(ProfileField::sample_type, period_name(id), event.counts_nanoseconds());
    }
    if (const std::vector<EventId> leading = leading_events(profile_); !leading.empty()) {
        const EventId id = leading.front();
        const analysis::Weight total = profile_.total(id);
        write_value_type(ProfileField::period_type, period_name(id),
                         catalog_[id].counts_nanoseconds());
        message_.add_uint64(ProfileField::period,
                            total.empty() ? catalog_[id].period : total.period / total.samples);
        message_.add_int64(ProfileField::default_sample_type, string(period_name(id)));
    }
}

std::vector<std::string> PprofWriter::encode_labels(const Task& task) {
    std::map<std::string, std::string> texts{{"thread", thread_name(task)},
                                             {"process", process_name(catalog_, task)},
                                             {"cgroup", task.cgroup}};
    std::map<std::string, uint32_t> numbers{{"pid", task.pid}, {"tid", task.tid}};
    for (const std::vector<Label>* given : {&catalog_[task.labels].all, &settings_.labels}) {
        for (const Label& label : *given) {
            texts[label.key] = label.value;
            numbers.erase(label.key);
        }
    }

    std::vector<std::string> labels;
    const auto add = [&](const std::string& key, LabelField field, uint32_t value) {
        if (value != 0) {
            Message<LabelField> label(labels.emplace_back());
            label.add_int64(LabelField::key, string(key));
            label.add_int64(field, value);
        }
    };
    for (const auto& [key, text] : texts) {
        add(key, LabelField::str, string(text));
    }
    for (const auto& [key, number] : numbers) {
        add(key, LabelField::num, number);
    }
    return labels;
}

void PprofWriter::write_samples() {
    std::vector<std::vector<std::string>> labels_of_task(catalog_.tasks().size());
    std::vector<uint64_t> ids;
    std::vector<uint64_t> values;
    for (const analysis::Bucket& bucket : profile_.buckets()) {
        ids.clear();
        for (StackId stack = bucket.stack; stack != kEmptyStack; stack = catalog_[stack].caller) {
            ids.push_back(locations_(catalog_[stack].location) + 1);
        }
        if (is_truncated(bucket.end)) {
            ids.push_back(locations_(kNoLocation) + 1);
        }
        values.clear();
        for (const EventId event : settings_.events) {
            values.push_back(event == bucket.event ? bucket.weight.samples : 0);
            values.push_back(event == bucket.event ? bucket.weight.period : 0);
        }
        std::vector<std::string>& labels = labels_of_task[index_of(bucket.task)];
        if (labels.empty()) {
            labels = encode_labels(catalog_[bucket.task]);
        }

        flush_if_full();
        Message<SampleField> sample(message_, ProfileField::sample);
        sample.add_packed_uint64(SampleField::location_id, ids.begin(), ids.end());
        sample.add_packed_uint64(SampleField::value, values.begin(), values.end());
        for (const std::string& label : labels) {
            sample.add_message(SampleField::label, label);
        }
    }
}

uint32_t PprofWriter::mapping_for(const Location& location) {
    const ImageId image = profile_.functions().canonical(location.image);
    const std::vector<Segment>& segments = catalog_[image].segments;
    const auto segment = std::ranges::find_if(segments, [&](const Segment& candidate) {
        return location.offset - candidate.offset < candidate.size;
    });
    const auto place = static_cast<size_t>(segment - segments.begin());
    const uint64_t address = addresses_.address(location.image, location.offset);
    const uint32_t number = mapping_keys_(index_of(image) << 32 | place);
    if (number == mappings_.size()) {
        mappings_.push_back({image, segment != segments.end()
                                        ? addresses_.image(image).segments[place]
                                        : Segment{0, 1, address}});
    }
    if (Segment& range = mappings_[number].segment; segment == segments.end()) {
        const uint64_t last = std::max(range.address + range.size - 1, address);
        range.address = std::min(range.address, address);
        range.size = last - range.address + 1;
    }
    return number;
}

void PprofWriter::write_locations() {
    for (uint32_t number = 0; number < locations_.size(); ++number) {
        flush_if_full();
        Message<LocationField> message(message_, ProfileField::location);
        message.add_uint64(LocationField::id, number + 1);
        std::vector<Site> sites{{.place = {analysis::kTruncated}}};
        if (const LocationId id = locations_[number]; id != kNoLocation) {
            sites = sites_at(profile_.functions(), id, {settings_.inline_frames, true});
            const Location& location = catalog_[id];
            const uint32_t mapping = mapping_for(location);
            mappings_[mapping].has_lines |= sites.back().place.line != 0;
            message.add_uint64(LocationField::mapping_id, mapping + 1);
            message.add_uint64(LocationField::address,
                               addresses_.address(location.image, location.offset));
        }
        for (auto site = sites.rbegin(); site != sites.rend(); ++site) {
            const analysis::Place& place = site->place;
            Message<LineField> line(message, LocationField::line);
            line.add_uint64(LineField::function_id,
                            functions_(index_of(place.function) << 32 | index_of(place.file)) + 1);
            line.add_int64(LineField::line, place.line);
        }
    }
}

void PprofWriter::write_mappings() {
    // pprof takes the first mapping for the main binary.
    std::vector<uint64_t> samples_of_program(catalog_.images().size());
    for (const analysis::Bucket& bucket : profile_.buckets()) {
        samples_of_program[index_of(profile_.application_of(bucket))] += bucket.weight.samples;
    }
    std::multimap<uint64_t, uint32_t, std::greater<>> order;
    for (uint32_t number = 0; number < mappings_.size(); ++number) {
        order.emplace(samples_of_program[index_of(mappings_[number].image)], number);
    }
    for (const auto& [samples, number] : order) {
        const auto& [image, segment, has_lines] = mappings_[number];
        Message<MappingField> message(message_, ProfileField::mapping);
        message.add_uint64(MappingField::id, number + 1);
        message.add_uint64(MappingField::memory_start, segment.address);
        message.add_uint64(MappingField::memory_limit, segment.address + segment.size);
        message.add_uint64(MappingField::file_offset, segment.offset);
        message.add_int64(MappingField::filename, string(catalog_[image].path));
        message.add_int64(MappingField::build_id, string(catalog_[image].build_id));
        // Else pprof would look names up in whatever lies at that path now.
        message.add_bool(MappingField::has_functions, true);
        message.add_bool(MappingField::has_filenames, has_lines);
        message.add_bool(MappingField::has_line_numbers, has_lines);
        message.add_bool(MappingField::has_inline_frames, has_lines && settings_.inline_frames);
    }
}

void PprofWriter::write_functions() {
    analysis::Functions& functions = profile_.functions();
    for (uint32_t number = 0; number < functions_.size(); ++number) {
        const auto id = static_cast<analysis::FunctionId>(functions_[number] >> 32);
        const auto file = static_cast<analysis::SourceFileId>(functions_[number] & UINT32_MAX);
        flush_if_full();
        Message<FunctionField> message(message_, ProfileField::function);
        message.add_uint64(FunctionField::id, number + 1);
        message.add_int64(FunctionField::name, string(functions.frame_name(id)));
        message.add_int64(FunctionField::system_name, string(functions[id].linkage_name));
        if (file != analysis::kNoSourceFile) {
            const analysis::Place first = functions.first_line(id);
            message.add_int64(FunctionField::filename, string(functions[file]));
            message.add_int64(FunctionField::start_line, first.file == file ? first.line : 0);
        }
    }
}

void PprofWriter::write_summary() {
    const analysis::Trust trust = analysis::assess(profile_);
    for (const analysis::TrustLine& line : describe(trust, profile_, 0)) {
        message_.add_int64(ProfileField::comment, string(line.text));
    }
    message_.add_uint64(ProfileField::duration_nanos, trust.span.covered);
    if (trust.span.begin != 0) {
        message_.add_uint64(ProfileField::time_nanos, trust.span.begin);
    }
}

}  // namespace

void write_pprof(analysis::Profile& profile, const Settings& settings, Output& out) {
    PprofWriter(profile, settings, out).write();
}

}  // namespace dcprof::exports
