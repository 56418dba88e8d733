// SPDX-License-Identifier: GPL-2.0-or-later
// OpenTelemetry's profiles, v1development of opentelemetry-proto 1.11. A ProfilesData has the same
// bytes as an ExportProfilesServiceRequest, so a file can be posted as it is.
//
// Each set of labels is a resource, with a profile for each event. Each image is described as if
// it were mapped whole at address 0, so an address is an offset in its file.
#include <xxhash.h>

#include <map>
#include <protozero/pbf_builder.hpp>

#include "base/text.h"
#include "base/version.h"
#include "export/formats.h"
#include "export/kernel_addresses.h"
#include "export/numbering.h"

namespace dcprof::exports {
namespace otlp {

using Tag = protozero::pbf_tag_type;
template <typename Field>
using Builder = protozero::pbf_builder<Field>;

// clang-format off
enum class Data : Tag { resource_profiles = 1, dictionary };
enum class Dictionary : Tag { mappings = 1, locations, functions, links, strings, attributes, stacks };
enum class ResourceProfiles : Tag { resource = 1, scope_profiles };
enum class Resource : Tag { attributes = 1 };
enum class ScopeProfiles : Tag { scope = 1, profiles };
enum class Scope : Tag { name = 1, version };
enum class Profile : Tag { sample_type = 1, samples, time, duration, period_type, period, id };
enum class ValueType : Tag { type = 1, unit };
enum class Sample : Tag { stack = 1, attributes, link, values };
enum class Stack : Tag { locations = 1 };
enum class Mapping : Tag { start = 1, limit, file_offset, filename, attributes };
enum class Location : Tag { mapping = 1, address, lines, attributes };
enum class Line : Tag { function = 1, line };
enum class Function : Tag { name = 1, system_name, filename, start_line };
enum class Link : Tag { trace_id = 1, span_id };
enum class KeyValue : Tag { key = 1, value };  // Also KeyValueAndUnit, whose key is a number.
enum class AnyValue : Tag { text = 1, truth, integer };
// clang-format on

/// The semantic conventions' name for a label.
std::string attribute_key(const std::string& label) {
    static const std::map<std::string, std::string> known{{"host", "host.name"},
                                                          {"service", "service.name"},
                                                          {"container", "container.name"},
                                                          {"pod", "k8s.pod.name"},
                                                          {"namespace", "k8s.namespace.name"}};
    const auto found = known.find(label);
    return found != known.end() ? found->second : printable(label);
}

std::string_view frame_type(FrameKind kind) {
    return kind == FrameKind::kernel        ? "kernel"
           : kind == FrameKind::generated   ? "jit"
           : kind == FrameKind::interpreted ? "interpreted"
                                            : "native";
}

class Writer {
public:
    Writer(analysis::Profile& profile, const Settings& settings)
        : profile_(profile),
          catalog_(profile.catalog()),
          settings_(settings),
          location_numbers_(catalog_.locations().size()),
          mapping_numbers_(catalog_.images().size()),
          limits_(catalog_.images().size(), 1) {
        // The first entry of each table is the empty one.
        for (Numbering<std::string>* table :
             {&mappings_, &locations_, &functions_, &strings_, &attributes_, &stacks_}) {
            (*table)("");
        }
        for (const dcprof::Location& location : catalog_.locations()) {
            uint64_t& limit = limits_[index_of(profile.functions().canonical(location.image))];
            limit = std::max(limit, addresses_.offset(location.image, location.offset) + 1);
        }
    }

    std::string encode();

private:
    /// By stack and attributes.
    using Values = std::map<std::pair<uint32_t, std::vector<uint32_t>>, uint64_t>;

    uint32_t string(std::string_view text) { return strings_(printable(text)); }
    template <typename Value>
    uint32_t attribute(std::string_view key, const Value& value);
    uint32_t mapping(ImageId id);
    uint32_t function(const analysis::Place& place);
    uint32_t location(LocationId id);
    uint32_t stack(const analysis::Bucket& bucket);
    std::vector<uint32_t> attributes_of(const Task& task);
    std::string encode_resource(LabelsId id) const;
    std::string encode_profile(EventId id, const Values& values, const std::string& resource);
    void write_dictionary(Builder<Data>& data) const;

    analysis::Profile& profile_;
    const Catalog& catalog_;
    const Settings& settings_;
    KernelAddresses addresses_{catalog_, settings_.disclosure.kernel_addresses};
    // The dictionary's entries, by their bytes, so that none is there twice.
    Numbering<std::string> mappings_, locations_, functions_, strings_, attributes_, stacks_;
    // By the catalog's numbers.
    std::vector<uint32_t> location_numbers_;
    std::vector<uint32_t> mapping_numbers_;
    std::vector<uint64_t> limits_;
};

template <typename Value>
uint32_t Writer::attribute(std::string_view key, const Value& value) {
    std::string any;
    if constexpr (std::is_integral_v<Value>) {
        Builder<AnyValue>(any).add_int64(AnyValue::integer, value);
    } else {
        Builder<AnyValue>(any).add_string(AnyValue::text, printable(value));
    }
    std::string bytes;
    Builder<KeyValue> pair(bytes);
    pair.add_uint32(KeyValue::key, string(key));
    pair.add_message(KeyValue::value, any);
    return attributes_(bytes);
}

uint32_t Writer::mapping(ImageId id) {
    uint32_t& number = mapping_numbers_[index_of(id)];
    if (const ImageInfo& image = catalog_[id]; number == 0 && id != kNoImage) {
        std::string bytes;
        Builder<Mapping> message(bytes);
        message.add_uint64(Mapping::limit, std::max(limits_[index_of(id)], image.size));
        message.add_uint32(Mapping::filename, string(image.path));
        if (!image.build_id.empty()) {
            const std::array ids{attribute("process.executable.build_id.gnu", image.build_id)};
            message.add_packed_uint32(Mapping::attributes, ids.begin(), ids.end());
        }
        number = mappings_(bytes);
    }
    return number;
}

uint32_t Writer::function(const analysis::Place& place) {
    analysis::Functions& functions = profile_.functions();
    std::string bytes;
    Builder<Function> message(bytes);
    message.add_uint32(Function::name, string(functions.frame_name(place.function)));
    message.add_uint32(Function::system_name, string(functions[place.function].linkage_name));
    message.add_uint32(Function::filename, string(functions[place.file]));
    if (place.file != analysis::kNoSourceFile) {
        if (const analysis::Place first = functions.first_line(place.function);
            first.file == place.file) {
            message.add_uint32(Function::start_line, first.line);
        }
    }
    return functions_(bytes);
}

/// kNoLocation is the root of the cut stacks.
uint32_t Writer::location(LocationId id) {
    uint32_t& number = location_numbers_[index_of(id)];
    if (number != 0) {
        return number;
    }
    std::string bytes;
    Builder<Location> message(bytes);
    std::vector<Site> sites{{.place = {analysis::kTruncated}}};
    if (const dcprof::Location& where = catalog_[id]; id != kNoLocation) {
        sites = sites_at(profile_.functions(), id, {settings_.inline_frames, true});
        message.add_uint32(Location::mapping, mapping(profile_.functions().canonical(where.image)));
        message.add_uint64(Location::address, addresses_.offset(where.image, where.offset));
        const std::array type{
            attribute("profile.frame.type", frame_type(frame_kind(catalog_[where.image].kind)))};
        message.add_packed_uint32(Location::attributes, type.begin(), type.end());
    }
    for (auto site = sites.rbegin(); site != sites.rend(); ++site) {
        Builder<Line> line(message, Location::lines);
        line.add_uint32(Line::function, function(site->place));
        line.add_uint32(Line::line, site->place.line);
    }
    return number = locations_(bytes);
}

uint32_t Writer::stack(const analysis::Bucket& bucket) {
    std::vector<uint32_t> numbers;
    for (StackId at = bucket.stack; at != kEmptyStack; at = catalog_[at].caller) {
        numbers.push_back(location(catalog_[at].location));
    }
    if (is_truncated(bucket.end)) {
        numbers.push_back(location(kNoLocation));
    }
    std::string bytes;
    Builder<Stack>(bytes).add_packed_uint32(Stack::locations, numbers.begin(), numbers.end());
    return stacks_(bytes);
}

std::vector<uint32_t> Writer::attributes_of(const Task& task) {
    std::vector<uint32_t> numbers{
        attribute("thread.name", thread_name(task)),
        attribute("process.executable.name", process_name(catalog_, task))};
    if (task.pid != 0) {
        numbers.push_back(attribute("process.pid", task.pid));
        numbers.push_back(attribute("thread.id", task.tid));
    }
    return numbers;
}

std::string Writer::encode_resource(LabelsId id) const {
    std::map<std::string, std::string> pairs;
    for (const std::vector<Label>* given : {&catalog_[id].all, &settings_.labels}) {
        for (const Label& label : *given) {
            pairs[attribute_key(label.key)] = printable(label.value);
        }
    }
    std::string bytes;
    Builder<Resource> resource(bytes);
    for (const auto& [key, value] : pairs) {
        Builder<KeyValue> pair(resource, Resource::attributes);
        pair.add_string(KeyValue::key, key);
        Builder<AnyValue>(pair, KeyValue::value).add_string(AnyValue::text, value);
    }
    return bytes;
}

std::string Writer::encode_profile(EventId id, const Values& values, const std::string& resource) {
    const Event& event = catalog_[id];
    const bool is_time = event.counts_nanoseconds() || event.off_cpu;
    const std::string name = event.off_cpu ? "off_cpu" : is_time ? "cpu" : event.name;
    std::string bytes;
    Builder<Profile> message(bytes);
    for (const Profile field : {Profile::sample_type, Profile::period_type}) {
        const bool is_count =
            field == Profile::sample_type && settings_.measure == Measure::samples;
        Builder<ValueType> type(message, field);
        type.add_uint32(ValueType::type, string(is_count ? "samples" : name));
        type.add_uint32(ValueType::unit, string(is_time && !is_count ? "nanoseconds" : "count"));
    }
    const analysis::Weight total = profile_.total(id);
    message.add_uint64(Profile::period, total.period / total.samples);
    const analysis::Span span = profile_.span();
    message.add_fixed64(Profile::time, span.begin);
    message.add_uint64(Profile::duration, span.begin != 0 ? span.end - span.begin : span.covered);
    for (const auto& [key, value] : values) {
        Builder<Sample> sample(message, Profile::samples);
        sample.add_uint32(Sample::stack, key.first);
        sample.add_packed_uint32(Sample::attributes, key.second.begin(), key.second.end());
        sample.add_packed_uint64(Sample::values, &value, &value + 1);
    }
    // The same file gives the same id, by which a receiver can tell that it has it already.
    const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(),
                                                     XXH3_64bits(resource.data(), resource.size()));
    message.add_bytes(Profile::id, reinterpret_cast<const char*>(&hash), sizeof hash);
    return bytes;
}

void Writer::write_dictionary(Builder<Data>& data) const {
    constexpr size_t kTraceIdSize = 16;
    constexpr size_t kSpanIdSize = 8;
    Builder<Dictionary> dictionary(data, Data::dictionary);
    for (const auto& [field, table] : {std::pair(Dictionary::mappings, &mappings_),
                                       {Dictionary::locations, &locations_},
                                       {Dictionary::functions, &functions_},
                                       {Dictionary::strings, &strings_},
                                       {Dictionary::attributes, &attributes_},
                                       {Dictionary::stacks, &stacks_}}) {
        for (const std::string& bytes : table->keys()) {
            dictionary.add_bytes(field, bytes);
        }
    }
    Builder<Link> none(dictionary, Dictionary::links);
    none.add_bytes(Link::trace_id, std::string(kTraceIdSize, '\0'));
    none.add_bytes(Link::span_id, std::string(kSpanIdSize, '\0'));
}

std::string Writer::encode() {
    std::map<LabelsId, std::map<EventId, Values>> resources;
    std::vector<std::vector<uint32_t>> of_task(catalog_.tasks().size());
    for (const analysis::Bucket& bucket : profile_.buckets()) {
        const Task& task = catalog_[bucket.task];
        std::vector<uint32_t>& attributes = of_task[index_of(bucket.task)];
        if (attributes.empty()) {
            attributes = attributes_of(task);
        }
        resources[task.labels][bucket.event][{stack(bucket), attributes}] +=
            settings_.count(bucket.weight);
    }

    std::string bytes;
    Builder<Data> data(bytes);
    for (const auto& [labels, events] : resources) {
        const std::string resource = encode_resource(labels);
        Builder<ResourceProfiles> of_resource(data, Data::resource_profiles);
        of_resource.add_message(ResourceProfiles::resource, resource);
        Builder<ScopeProfiles> of_scope(of_resource, ResourceProfiles::scope_profiles);
        {
            Builder<Scope> scope(of_scope, ScopeProfiles::scope);
            scope.add_string(Scope::name, "dcprof");
            scope.add_string(Scope::version, std::string(kVersion));
        }
        for (const auto& [event, values] : events) {
            of_scope.add_message(ScopeProfiles::profiles, encode_profile(event, values, resource));
        }
    }
    write_dictionary(data);
    return bytes;
}

}  // namespace otlp

void write_otlp(analysis::Profile& profile, const Settings& settings, Output& out) {
    out.write(otlp::Writer(profile, settings).encode());
}

}  // namespace dcprof::exports
