// SPDX-License-Identifier: GPL-2.0-or-later
// The Firefox Profiler's processed format, at a version that it knows how to upgrade. Unlike its
// raw format, this one has weights, inline frames and lines. Each thread has tables of its own,
// and a table is an object with an array for each column.
#include "base/version.h"
#include "export/counts.h"
#include "export/formats.h"
#include "export/json.h"
#include "export/stack_tree.h"
#include "export/threads.h"

namespace dcprof::exports {
namespace {

constexpr int kProcessedVersion = 46;
constexpr int kGeckoVersion = 24;
constexpr int kLibraryResource = 1;

/// In the order of kCategories. The grey one is the default.
enum class Category : uint8_t { other, user, kernel };
constexpr std::string_view kCategories =
    R"([{"name":"Other","color":"grey","subcategories":["Other"]},)"
    R"({"name":"User","color":"yellow","subcategories":["Other"]},)"
    R"({"name":"Kernel","color":"orange","subcategories":["Other"]}])";

double milliseconds(Nanoseconds time) {
    return static_cast<double>(time) / kMillisecond;
}

std::string number_or_null(bool is_known, uint64_t number) {
    return is_known ? std::to_string(number) : "null";
}

/// Writes one table, column by column.
template <typename Row>
class FirefoxTable {
public:
    FirefoxTable(Output& out, std::string_view name, const std::vector<Row>& rows)
        : out_(out), rows_(rows) {
        out.print("\n\"{}\":{{\"length\":{}", name, rows.size());
    }

    template <typename ValueOf>
    FirefoxTable& column(std::string_view name, ValueOf value_of) {
        out_.write(",");
        write_array(out_, name, rows_, value_of);
        return *this;
    }
    FirefoxTable& fill(std::string_view name, std::string_view value) {
        return column(name, [&](const Row&) { return value; });
    }
    void end(std::string_view more_members = "") { out_.print("{}}},", more_members); }

private:
    Output& out_;
    const std::vector<Row>& rows_;
};

/// What a thread's tables refer to.
struct ThreadRows {
    Numbering<StackTree::Node> stacks;
    Numbering<uint32_t> sites;
    Numbering<uint64_t> functions;  ///< By function and source file.
    Numbering<analysis::FunctionId> symbols;
    Numbering<ImageId> resources;
    Numbering<std::string> strings;
};

class FirefoxWriter {
public:
    FirefoxWriter(analysis::Profile& profile, const Settings& settings, Output& out)
        : profile_(profile),
          catalog_(profile.catalog()),
          functions_(profile.functions()),
          settings_(settings),
          out_(out),
          planter_(tree_, profile, {settings.inline_frames, true},
                   [this](const Site& site) {
                       sites_.push_back(site);
                       return static_cast<uint32_t>(sites_.size() - 1);
                   }),
          start_(profile.samples().empty() ? 0 : profile.samples().front().time),
          unit_(unit_period(profile, settings)) {}

    void write();

private:
    double interval() const;
    void write_meta();
    void write_thread(const ThreadSamples& thread);
    void write_stacks(const ThreadSamples& thread, ThreadRows& rows);
    void write_frames(ThreadRows& rows);
    void write_functions(ThreadRows& rows);
    std::string library(ImageId id) const;
    std::string address(ImageId image, Offset offset) const;
    int category(uint32_t site) const;

    analysis::Profile& profile_;
    const Catalog& catalog_;
    analysis::Functions& functions_;
    const Settings& settings_;
    Output& out_;
    StackTree tree_;
    std::vector<Site> sites_;
    StackPlanter planter_;
    Numbering<ImageId> libraries_;
    Nanoseconds start_;
    double unit_;
};

int FirefoxWriter::category(uint32_t site) const {
    const analysis::Function& function = functions_[sites_[site].place.function];
    return static_cast<int>(function.kernel              ? Category::kernel
                            : function.image != kNoImage ? Category::user
                                                         : Category::other);
}

/// Relative to the start of the library, where that is known.
std::string FirefoxWriter::address(ImageId image, Offset offset) const {
    const std::vector<Segment>& segments = catalog_[image].segments;
    if (segments.empty() || catalog_[image].kind != ImageKind::file) {
        return "-1";
    }
    const uint64_t base = segments.front().address - segments.front().offset;
    return std::to_string(catalog_[image].address_of(offset) - base);
}

/// Breakpad's id is the first 16 bytes of the build id as a little-endian GUID, and then a 0.
std::string FirefoxWriter::library(ImageId id) const {
    const ImageInfo& image = catalog_[id];
    std::string breakpad_id;
    for (const size_t byte : {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15}) {
        breakpad_id +=
            2 * byte + 2 <= image.build_id.size() ? image.build_id.substr(2 * byte, 2) : "00";
    }
    std::ranges::transform(breakpad_id, breakpad_id.begin(),
                           [](char c) { return c >= 'a' && c <= 'f' ? c - 'a' + 'A' : c; });
    return fmt::format(R"({{"name":{0},"debugName":{0},"path":{1},"debugPath":{1},"arch":null,)"
                       R"("codeId":{2},"breakpadId":{3}}})",
                       json_name(functions_.image_name(id)), json_name(image.path),
                       image.build_id.empty() ? "null" : json_name(image.build_id),
                       json_name(breakpad_id + "0"));
}

double FirefoxWriter::interval() const {
    if (!settings_.events.empty()) {
        const Event& event = catalog_[settings_.events.front()];
        const analysis::Weight total = profile_.total(settings_.events.front());
        if (event.counts_nanoseconds && !event.off_cpu && total.period > 0) {
            return milliseconds(total.period) / static_cast<double>(total.samples);
        }
        if (event.frequency > 0) {
            return milliseconds(kSecond / event.frequency);
        }
    }
    return 1;
}

void FirefoxWriter::write_meta() {
    const Session& session = catalog_.first_session();
    out_.print(R"("meta":{{"preprocessedProfileVersion":{},"version":{},"product":{},)"
               R"("importedFrom":"dcprof {}","interval":{},"startTime":{},"categories":{},)",
               kProcessedVersion, kGeckoVersion, json_name(settings_.title), kVersion, interval(),
               milliseconds(start_ + profile_.clock_offset()), kCategories);
    out_.print(R"("oscpu":{},"CPUName":{},"logicalCPUs":{},)",
               json_name("Linux " + session.kernel_release), json_name(session.cpu_model),
               session.cpu_count);
    out_.write(R"("processType":0,"stackwalk":1,"debug":false,"symbolicated":true,)"
               R"("symbolicationNotSupported":true,"usesOnlyOneStackType":true,)"
               R"("doesNotUseFrameImplementation":true,"sourceCodeIsNotOnSearchfox":true,)"
               R"("markerSchema":[],"extensions":{"length":0,"id":[],"name":[],"baseURL":[]}})");
}

void FirefoxWriter::write_stacks(const ThreadSamples& thread, ThreadRows& rows) {
    // A stack must come after its prefix, as the nodes of the tree do.
    Numbering<StackTree::Node> used;
    const auto leaf_of = [&](const Sample* sample) {
        return planter_.plant(StackTree::kRoot, sample->stack, sample->end);
    };
    for (const Sample* sample : thread.samples) {
        for (auto node = leaf_of(sample); node != StackTree::kRoot; node = tree_.parent(node)) {
            if (const uint32_t known = used.size(); used(node) < known) {
                break;
            }
        }
    }
    std::vector<StackTree::Node> nodes = used.keys();
    std::ranges::sort(nodes);
    for (const StackTree::Node node : nodes) {
        rows.stacks(node);
    }

    const bool is_time = counts_time(catalog_, settings_);
    FirefoxTable(out_, "samples", thread.samples)
        .column("stack", [&](const Sample* sample) { return rows.stacks(leaf_of(sample)); })
        .column("time", [&](const Sample* sample) { return milliseconds(sample->time - start_); })
        .column("weight",
                [&](const Sample* sample) {
                    return is_time ? milliseconds(sample->period)
                                   : static_cast<double>(settings_.count(*sample)) / unit_;
                })
        .end(is_time ? R"(,"weightType":"tracing-ms")" : R"(,"weightType":"samples")");
    FirefoxTable(out_, "stackTable", nodes)
        .column("prefix",
                [&](StackTree::Node node) {
                    const auto parent = tree_.parent(node);
                    return parent == StackTree::kRoot ? "null"
                                                      : std::to_string(rows.stacks(parent));
                })
        .column("frame", [&](StackTree::Node node) { return rows.sites(tree_.frame(node)); })
        .column("category", [&](StackTree::Node node) { return category(tree_.frame(node)); })
        .fill("subcategory", "0")
        .end();
}

void FirefoxWriter::write_frames(ThreadRows& rows) {
    FirefoxTable(out_, "frameTable", rows.sites.keys())
        .column("func",
                [&](uint32_t site) {
                    const analysis::Place& place = sites_[site].place;
                    return rows.functions(index_of(place.function) << 32 | index_of(place.file));
                })
        .column("address",
                [&](uint32_t site) {
                    const Location& location = catalog_[sites_[site].location];
                    return address(location.image, location.offset);
                })
        .column("nativeSymbol",
                [&](uint32_t site) {
                    const LocationId location = sites_[site].location;
                    const auto id =
                        location == kNoLocation ? analysis::kTruncated : functions_.at(location);
                    return functions_[id].size == 0 ? "null" : std::to_string(rows.symbols(id));
                })
        .column("inlineDepth", [&](uint32_t site) { return sites_[site].inline_depth; })
        .column("line",
                [&](uint32_t site) {
                    return number_or_null(sites_[site].place.line != 0, sites_[site].place.line);
                })
        .column("category", [&](uint32_t site) { return category(site); })
        .fill("subcategory", "0")
        .fill("innerWindowID", "0")
        .fill("implementation", "null")
        .fill("column", "null")
        .end();
}

void FirefoxWriter::write_functions(ThreadRows& rows) {
    using analysis::FunctionId;
    const auto function_of = [](uint64_t key) { return static_cast<FunctionId>(key >> 32); };
    const auto name_of = [&](FunctionId id) { return rows.strings(functions_.frame_name(id)); };
    FirefoxTable(out_, "funcTable", rows.functions.keys())
        .column("name", [&](uint64_t key) { return name_of(function_of(key)); })
        .column("resource",
                [&](uint64_t key) {
                    const ImageId image = functions_[function_of(key)].image;
                    return image == kNoImage ? int64_t{-1} : rows.resources(image);
                })
        .column("fileName",
                [&](uint64_t key) {
                    const std::string& path =
                        functions_[static_cast<analysis::SourceFileId>(key & UINT32_MAX)];
                    return number_or_null(!path.empty(), rows.strings(path));
                })
        .fill("isJS", "false")
        .fill("relevantForJS", "false")
        .fill("lineNumber", "null")
        .fill("columnNumber", "null")
        .end();
    FirefoxTable(out_, "nativeSymbols", rows.symbols.keys())
        .column("name", name_of)
        .column("libIndex", [&](FunctionId id) { return libraries_(functions_[id].image); })
        .column("address",
                [&](FunctionId id) { return address(functions_[id].image, functions_[id].start); })
        .column("functionSize", [&](FunctionId id) { return functions_[id].size; })
        .end();
    FirefoxTable(out_, "resourceTable", rows.resources.keys())
        .column("lib", [&](ImageId image) { return libraries_(image); })
        .column(
            "name",
            [&](ImageId image) { return rows.strings(std::string(functions_.image_name(image))); })
        .column("type", [](ImageId) { return kLibraryResource; })
        .fill("host", "null")
        .end();
}

void FirefoxWriter::write_thread(const ThreadSamples& thread) {
    const Task& task = *thread.task;
    out_.print(R"({{"name":{},"processName":{},"pid":"{}","tid":{},"isMainThread":{},)",
               json_name(thread_name(task)), json_name(process_name(catalog_, task)), task.pid,
               task.tid, task.pid == task.tid);
    out_.write(R"("processType":"default","processStartupTime":0,"processShutdownTime":null,)"
               R"("registerTime":0,"unregisterTime":null,"pausedRanges":[],"markers":{"length":0,)"
               R"("name":[],"data":[],"startTime":[],"endTime":[],"phase":[],"category":[]},)");
    ThreadRows rows;
    write_stacks(thread, rows);
    write_frames(rows);
    write_functions(rows);
    write_array(out_, "stringArray", rows.strings.keys(), json_name);
    out_.write("}");
}

void FirefoxWriter::write() {
    out_.write("{");
    write_meta();
    out_.write(",\n\"pages\":[],\"counters\":[],\"profilerOverhead\":[],\"threads\":[");
    const char* separator = "\n";
    for (const ThreadSamples& thread : samples_by_thread(profile_, settings_)) {
        out_.write(std::exchange(separator, ",\n"));
        write_thread(thread);
    }
    out_.write("],\n");
    write_array(out_, "libs", libraries_.keys(), [&](ImageId image) { return library(image); });
    out_.write("}\n");
}

}  // namespace

void write_firefox(analysis::Profile& profile, const Settings& settings, Output& out) {
    FirefoxWriter(profile, settings, out).write();
}

}  // namespace dcprof::exports
