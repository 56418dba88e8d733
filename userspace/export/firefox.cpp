// SPDX-License-Identifier: GPL-2.0-or-later
// The Firefox Profiler's processed format, at a version that it knows how to upgrade. Unlike its
// raw format, this one has weights, inline frames and lines. Each thread has tables of its own,
// and a table is an object with an array for each column.
#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "export/counts.h"
#include "export/formats.h"
#include "export/numbering.h"

namespace dcprof::exports {
namespace {

constexpr int kProcessedVersion = 46;
constexpr int kGeckoVersion = 24;
constexpr int kLibraryResource = 1;

/// In the order of kCategories. The grey one is the default.
enum class Category : uint8_t { other, user, kernel };
constexpr auto kCategories = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"Other", "grey"}, {"User", "yellow"}, {"Kernel", "orange"}});

double milliseconds(Nanoseconds time) {
    return static_cast<double>(time) / kMillisecond;
}

/// For a column that has one value in all its rows.
void fill_column(Json& json, std::string_view name, const auto& rows, auto value) {
    json.key(name).array(rows, [&](const auto& /*row*/) { return value; });
}

void add_empty_arrays(Json& json, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        json.key(name).tuple();
    }
}

/// The rows of a thread's tables.
struct ThreadTables {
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
          json_(out, Json::Text::printable),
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
    void write_stacks(const ThreadSamples& thread, ThreadTables& tables);
    void write_frames(ThreadTables& tables);
    void write_functions(ThreadTables& tables);
    void write_library(ImageId id);
    int64_t address(ImageId image, Offset offset) const;
    int category(uint32_t site) const;

    analysis::Profile& profile_;
    const Catalog& catalog_;
    analysis::Functions& functions_;
    const Settings& settings_;
    Json json_;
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
int64_t FirefoxWriter::address(ImageId image, Offset offset) const {
    const std::vector<Segment>& segments = catalog_[image].segments;
    if (segments.empty() || catalog_[image].kind != ImageKind::file) {
        return -1;
    }
    const uint64_t base = segments.front().address - segments.front().offset;
    return static_cast<int64_t>(catalog_[image].address_of(offset) - base);
}

/// Breakpad's id is the first 16 bytes of the build id as a little-endian GUID, and then a 0.
void FirefoxWriter::write_library(ImageId id) {
    const ImageInfo& image = catalog_[id];
    std::string breakpad_id;
    for (const size_t byte : {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15}) {
        breakpad_id +=
            2 * byte + 2 <= image.build_id.size() ? image.build_id.substr(2 * byte, 2) : "00";
    }
    std::ranges::transform(breakpad_id, breakpad_id.begin(),
                           [](char c) { return c >= 'a' && c <= 'f' ? c - 'a' + 'A' : c; });
    json_.field("name", functions_.image_name(id)).field("debugName", functions_.image_name(id));
    json_.field("path", image.path).field("debugPath", image.path).field("arch", nullptr);
    json_.field("codeId", null_if_empty(image.build_id)).field("breakpadId", breakpad_id + "0");
}

double FirefoxWriter::interval() const {
    if (!settings_.events.empty()) {
        const Event& event = catalog_[settings_.events.front()];
        const analysis::Weight total = profile_.total(settings_.events.front());
        if (event.counts_nanoseconds() && !event.off_cpu && total.period > 0) {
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
    json_.field("preprocessedProfileVersion", kProcessedVersion)
        .field("version", kGeckoVersion)
        .field("product", settings_.title)
        .field("importedFrom", fmt::format("dcprof {}", kVersion))
        .field("interval", interval())
        .field("startTime", milliseconds(start_ + profile_.clock_offset()))
        .field("oscpu", "Linux " + session.kernel_release)
        .field("CPUName", session.cpu_model)
        .field("logicalCPUs", session.cpu_count);
    json_.key("categories").objects(kCategories, [this](const auto& category) {
        json_.field("name", category.first)
            .field("color", category.second)
            .key("subcategories")
            .tuple("Other");
    });
    json_.field("processType", 0)
        .field("stackwalk", 1)
        .field("debug", false)
        .key("markerSchema")
        .tuple();
    for (const char* fact : {"symbolicated", "symbolicationNotSupported", "usesOnlyOneStackType",
                             "doesNotUseFrameImplementation", "sourceCodeIsNotOnSearchfox"}) {
        json_.field(fact, true);
    }
    json_.key("extensions").object([this] {
        add_empty_arrays(json_.field("length", 0), {"id", "name", "baseURL"});
    });
}

void FirefoxWriter::write_stacks(const ThreadSamples& thread, ThreadTables& tables) {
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
        tables.stacks(node);
    }

    const bool is_time = counts_time(catalog_, settings_);
    json_.key("samples").object([&] {
        const std::vector<const Sample*>& samples = thread.samples;
        json_.field("length", samples.size());
        json_.key("stack").array(
            samples, [&](const Sample* sample) { return tables.stacks(leaf_of(sample)); });
        json_.key("time").array(
            samples, [&](const Sample* sample) { return milliseconds(sample->time - start_); });
        json_.key("weight").array(samples, [&](const Sample* sample) {
            return is_time ? milliseconds(sample->period)
                           : static_cast<double>(settings_.count(*sample)) / unit_;
        });
        json_.field("weightType", is_time ? "tracing-ms" : "samples");
    });
    json_.key("stackTable").object([&] {
        json_.field("length", nodes.size());
        json_.key("prefix").array(nodes, [&](StackTree::Node node) {
            const auto parent = tree_.parent(node);
            return parent == StackTree::kRoot ? std::nullopt : std::optional(tables.stacks(parent));
        });
        json_.key("frame").array(nodes, [&](auto node) { return tables.sites(tree_.frame(node)); });
        json_.key("category").array(nodes, [&](auto node) { return category(tree_.frame(node)); });
        fill_column(json_, "subcategory", nodes, 0);
    });
}

void FirefoxWriter::write_frames(ThreadTables& tables) {
    const std::vector<uint32_t>& sites = tables.sites.keys();
    json_.field("length", sites.size());
    json_.key("func").array(sites, [&](uint32_t site) {
        const analysis::Place& place = sites_[site].place;
        return tables.functions(index_of(place.function) << 32 | index_of(place.file));
    });
    json_.key("address").array(sites, [&](uint32_t site) {
        const Location& location = catalog_[sites_[site].location];
        return address(location.image, location.offset);
    });
    json_.key("nativeSymbol").array(sites, [&](uint32_t site) {
        const LocationId location = sites_[site].location;
        const auto id = location == kNoLocation ? analysis::kTruncated : functions_.at(location);
        return functions_[id].size == 0 ? std::nullopt : std::optional(tables.symbols(id));
    });
    json_.key("inlineDepth").array(sites, [&](uint32_t site) { return sites_[site].inline_depth; });
    json_.key("line").array(sites,
                            [&](uint32_t site) { return null_if_empty(sites_[site].place.line); });
    json_.key("category").array(sites, [&](uint32_t site) { return category(site); });
    fill_column(json_, "subcategory", sites, 0);
    fill_column(json_, "innerWindowID", sites, 0);
    fill_column(json_, "implementation", sites, nullptr);
    fill_column(json_, "column", sites, nullptr);
}

void FirefoxWriter::write_functions(ThreadTables& tables) {
    using analysis::FunctionId;
    const auto function_of = [](uint64_t key) { return static_cast<FunctionId>(key >> 32); };
    const auto name_of = [&](FunctionId id) { return tables.strings(functions_.frame_name(id)); };
    json_.key("funcTable").object([&] {
        const std::vector<uint64_t>& keys = tables.functions.keys();
        json_.field("length", keys.size());
        json_.key("name").array(keys, [&](uint64_t key) { return name_of(function_of(key)); });
        json_.key("resource").array(keys, [&](uint64_t key) {
            const ImageId image = functions_[function_of(key)].image;
            return image == kNoImage ? int64_t{-1} : tables.resources(image);
        });
        json_.key("fileName").array(keys, [&](uint64_t key) {
            const auto file = static_cast<analysis::SourceFileId>(key & UINT32_MAX);
            const uint32_t path = tables.strings(functions_[file]);
            return file == analysis::kNoSourceFile ? std::nullopt : std::optional(path);
        });
        fill_column(json_, "isJS", keys, false);
        fill_column(json_, "relevantForJS", keys, false);
        fill_column(json_, "lineNumber", keys, nullptr);
        fill_column(json_, "columnNumber", keys, nullptr);
    });
    json_.key("nativeSymbols").object([&] {
        const std::vector<FunctionId>& ids = tables.symbols.keys();
        json_.field("length", ids.size());
        json_.key("name").array(ids, name_of);
        json_.key("libIndex").array(ids, [&](auto id) { return libraries_(functions_[id].image); });
        json_.key("address").array(
            ids, [&](auto id) { return address(functions_[id].image, functions_[id].start); });
        json_.key("functionSize").array(ids, [&](auto id) { return functions_[id].size; });
    });
    json_.key("resourceTable").object([&] {
        const std::vector<ImageId>& images = tables.resources.keys();
        json_.field("length", images.size());
        json_.key("lib").array(images, [&](ImageId image) { return libraries_(image); });
        json_.key("name").array(images, [&](ImageId image) {
            return tables.strings(std::string(functions_.image_name(image)));
        });
        fill_column(json_, "type", images, kLibraryResource);
        fill_column(json_, "host", images, nullptr);
    });
}

void FirefoxWriter::write_thread(const ThreadSamples& thread) {
    const Task& task = *thread.task;
    json_.field("name", thread_name(task)).field("processName", process_name(catalog_, task));
    json_.field("pid", std::to_string(task.pid)).field("tid", task.tid);
    json_.field("isMainThread", task.pid == task.tid).field("processType", "default");
    json_.field("processStartupTime", 0).field("processShutdownTime", nullptr);
    json_.field("registerTime", 0).field("unregisterTime", nullptr).key("pausedRanges").tuple();
    json_.key("markers").object([this] {
        add_empty_arrays(json_.field("length", 0),
                         {"name", "data", "startTime", "endTime", "phase", "category"});
    });
    ThreadTables tables;
    write_stacks(thread, tables);
    json_.key("frameTable").object([&] { write_frames(tables); });
    write_functions(tables);
    json_.field("stringArray", tables.strings.keys());
}

void FirefoxWriter::write() {
    json_.object([this] {
        json_.key("meta").object([this] { write_meta(); });
        add_empty_arrays(json_, {"pages", "counters", "profilerOverhead"});
        json_.key("threads").objects(samples_by_thread(profile_, settings_),
                                     [this](const ThreadSamples& thread) { write_thread(thread); });
        json_.key("libs").objects(libraries_.keys(),
                                  [this](ImageId image) { write_library(image); });
    });
}

}  // namespace

void write_firefox(analysis::Profile& profile, const Settings& settings, Output& out) {
    FirefoxWriter(profile, settings, out).write();
}

}  // namespace dcprof::exports
