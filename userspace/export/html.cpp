// SPDX-License-Identifier: GPL-2.0-or-later
// One page that needs no network: the files of export/page around the profile.
// page/model.js reads what is written here.
#include <map>

#include "analysis/source_text.h"
#include "analysis/trust.h"
#include "base/json.h"
#include "base/text.h"
#include "export/flame_tree.h"
#include "export/formats.h"

#define DCPROF_PAGE_FILE(name) ".incbin \"userspace/export/page/" name "\"\n"
// clang-format off
asm(".pushsection .rodata\n"
    "dcprof_page_style:\n" DCPROF_PAGE_FILE("page.css") ".byte 0\n"
    "dcprof_page_body:\n" DCPROF_PAGE_FILE("body.html") ".byte 0\n"
    "dcprof_page_script:\n" DCPROF_PAGE_FILE("model.js") DCPROF_PAGE_FILE("flame.js")
        DCPROF_PAGE_FILE("timeline.js") DCPROF_PAGE_FILE("tables.js") DCPROF_PAGE_FILE("main.js")
        ".byte 0\n"
    ".popsection");
// clang-format on
// Only the assembler knows their sizes.
extern "C" const char dcprof_page_style[], dcprof_page_body[], dcprof_page_script[];

namespace dcprof::exports {
namespace {

constexpr uint64_t kTimeBins = 600;
constexpr size_t kFunctionsWithSource = 50;
constexpr uint32_t kLinesOfContext = 4;
constexpr size_t kMostProblemImages = 10;

/// Numbers as text that needs no quoting: five bits to a character, lowest first. A character
/// from ']' on says that more follow.
class Digits {
public:
    Digits& operator<<(uint64_t value) {
        for (; value >= kBase; value /= kBase) {
            text_ += static_cast<char>(']' + value % kBase);
        }
        const auto last = static_cast<char>('=' + value);
        text_ += last == '\\' ? '!' : last;
        return *this;
    }
    const std::string& text() const { return text_; }

private:
    static constexpr uint64_t kBase = 32;
    std::string text_;
};

std::string expand_tabs(std::string_view line) {
    constexpr size_t kTabWidth = 4;
    std::string expanded;
    for (const char c : line) {
        expanded.append(c == '\t' ? kTabWidth - expanded.size() % kTabWidth : 1,
                        c == '\t' ? ' ' : c);
    }
    return expanded;
}

/// The samples that were taken in one function, by their line.
struct HotLines {
    analysis::Weight total;
    Nanoseconds built = 0;
    std::map<analysis::SourceFileId, std::map<uint32_t, analysis::Weight>> files;
};

class PageWriter {
public:
    PageWriter(analysis::Profile& profile, const Settings& settings, Output& out)
        : profile_(profile),
          catalog_(profile.catalog()),
          settings_(settings),
          json_(out, Json::Text::printable),
          flames_(profile, settings.baseline, settings.inline_frames) {}

    void write_data() {
        plant();
        json_.object([this] {
            json_.field("title", settings_.title).field("noise", kNoiseErrors);
            json_.field("byPeriod", settings_.measure == Measure::period);
            write_tree();
            write_cells();
            write_baseline();
            write_sources();
            write_catalog();
            write_trust();
        });
    }

private:
    StackTree::Node leaf(const analysis::Profile& profile, const auto& sampled) {
        return flames_.leaf(profile, sampled.task, sampled.stack, sampled.end);
    }
    void plant();
    void write_tree();
    void write_cells();
    void write_baseline();
    void write_sources();
    void write_source(EventId event, uint32_t frame, const HotLines& hot);
    void write_catalog();
    void write_trust();

    analysis::Profile& profile_;
    const Catalog& catalog_;
    const Settings& settings_;
    Json json_;
    FlameTree flames_;
    std::vector<uint32_t> place_of_node_;  ///< In the page's order.
};

void PageWriter::plant() {
    for (const analysis::Profile* profile : {&profile_, settings_.baseline}) {
        for (size_t i = 0; profile != nullptr && i < profile->buckets().size(); ++i) {
            leaf(*profile, profile->buckets()[i]);
        }
    }
}

/// Depth first: for each node how many levels it lies above the next one down, and its frame.
void PageWriter::write_tree() {
    Digits nodes;
    place_of_node_.resize(flames_.tree().size());
    uint32_t place = 0;
    uint32_t next_depth = 0;
    for (const auto [node, depth] : flames_.tree().preorder(flames_.names())) {
        place_of_node_[node] = ++place;
        nodes << next_depth - depth << flames_.tree().frame(node);
        next_depth = depth + 1;
    }
    json_.field("nodes", nodes.text());
    json_.field("names", flames_.names());
    json_.key("frames").array(flames_.frames(), [this](const FlameFrame& frame) {
        json_.tuple(name_of(frame.kind), int{frame.inlined}, frame.image);
    });
}

/// A cell is the samples of one node, task and event in one stretch of time.
void PageWriter::write_cells() {
    const std::vector<Sample>& samples = profile_.samples();
    const Nanoseconds start = samples.empty() ? 0 : samples.front().time;
    const Nanoseconds span = samples.empty() ? 0 : samples.back().time - start;
    const Nanoseconds bin_size = span / kTimeBins + 1;
    Digits cells;
    auto sample = samples.begin();
    for (uint64_t bin = 0; bin < kTimeBins; ++bin) {
        std::map<std::tuple<uint32_t, TaskId, EventId>, analysis::Weight> sums;
        for (; sample != samples.end() && (sample->time - start) / bin_size == bin; ++sample) {
            sums[{place_of_node_[leaf(profile_, *sample)], sample->task, sample->event}] +=
                {sample->period, 1};
        }
        cells << sums.size();
        uint32_t previous = 0;
        for (const auto& [key, weight] : sums) {
            const auto [node, task, event] = key;
            cells << node - std::exchange(previous, node) << index_of(task) << index_of(event)
                  << weight.samples << weight.period;
        }
    }
    json_.field("cells", cells.text());
    json_.field("bins", kTimeBins).field("binSeconds", static_cast<double>(bin_size) / kSecond);
}

void PageWriter::write_baseline() {
    if (settings_.baseline == nullptr) {
        return;
    }
    Digits cells;
    for (const analysis::Bucket& bucket : settings_.baseline->buckets()) {
        for (const EventId event : settings_.events) {
            if (catalog_[event].name == settings_.baseline->catalog()[bucket.event].name) {
                cells << place_of_node_[leaf(*settings_.baseline, bucket)] << index_of(event)
                      << bucket.weight.samples << bucket.weight.period;
            }
        }
    }
    json_.field("baseline", cells.text());
}

/// The file that has most of the samples: its path, a remark, and [line, percent, text] rows.
void PageWriter::write_source(EventId event, uint32_t frame, const HotLines& hot) {
    const auto& [file, lines] = *std::ranges::max_element(hot.files, {}, [](const auto& entry) {
        analysis::Weight sum;
        for (const auto& line : entry.second) {
            sum += line.second;
        }
        return sum;
    });
    const std::string& path = profile_.functions()[file];
    const analysis::SourceText source =
        settings_.disclosure.source
            ? analysis::read_source(path)
            : analysis::SourceText{.problem =
                                       "shares by line; export with --source to see the code"};
    std::vector<std::tuple<uint64_t, double, std::string>> rows;
    uint64_t next = 1;
    for (const auto& entry : lines) {
        const uint64_t line = entry.first;
        next = std::max(next, line - std::min<uint64_t>(line, kLinesOfContext));
        for (; next <= line + kLinesOfContext; ++next) {
            const auto sampled = lines.find(static_cast<uint32_t>(next));
            const bool has_text = next <= source.lines.size();
            if (has_text || sampled != lines.end()) {
                const double share =
                    sampled == lines.end() ? 0 : analysis::percent(sampled->second, hot.total);
                rows.emplace_back(next, std::round(100 * share) / 100,
                                  has_text ? expand_tabs(source.lines[next - 1]) : "");
            }
        }
    }
    const std::string remark =
        !source.lines.empty() && source.is_newer_than(hot.built)
            ? "it is newer than the binary, so its lines may not be those that ran"
            : source.problem;
    json_.tuple(index_of(event), frame, path, remark, [&] {
        json_.array(rows, [this](const auto& row) {
            json_.tuple(std::get<0>(row), std::get<1>(row), std::get<2>(row));
        });
    });
}

void PageWriter::write_sources() {
    std::map<std::pair<EventId, uint32_t>, HotLines> by_frame;
    for (const analysis::Bucket& bucket : profile_.buckets()) {
        analysis::Functions& functions = profile_.functions();
        const auto places = functions.places_at(profile_.leaf(bucket));
        const analysis::Place place = settings_.inline_frames ? places.front() : places.back();
        HotLines& hot = by_frame[{bucket.event, flames_.tree().frame(leaf(profile_, bucket))}];
        hot.total += bucket.weight;
        hot.built = catalog_[profile_.image_of(bucket)].modified;
        if (place.line != 0) {
            hot.files[place.file][place.line] += bucket.weight;
        }
    }
    std::erase_if(by_frame, [](const auto& entry) { return entry.second.files.empty(); });
    std::vector<const decltype(by_frame)::value_type*> hottest;
    hottest.reserve(by_frame.size());
    for (const auto& entry : by_frame) {
        hottest.push_back(&entry);
    }
    std::ranges::stable_sort(hottest, std::greater(), [&](const auto* entry) {
        return analysis::percent(entry->second.total, profile_.total(entry->first.first));
    });
    hottest.resize(std::min(hottest.size(), kFunctionsWithSource));
    json_.key("sources").array(hottest, [this](const auto* entry) {
        write_source(entry->first.first, entry->first.second, entry->second);
    });
}

void PageWriter::write_catalog() {
    json_.key("tasks").array(catalog_.tasks(), [this](const Task& task) {
        json_.tuple(task.pid, task.tid, process_name(catalog_, task), thread_name(task));
    });
    json_.key("events").array(settings_.events, [this](EventId id) {
        json_.tuple(index_of(id), catalog_[id].name, profile_.total(id).samples);
    });
    const Session& session = catalog_.first_session();
    json_.key("machine").tuple(time_of(profile_), session.host, session.kernel_release,
                               session.cpu_model);
}

void PageWriter::write_trust() {
    const analysis::Trust trust = analysis::assess(profile_);
    json_.field("lostAtMost", trust.lost_is_upper_bound).field("lost", trust.lost.total);
    json_.field("cut", trust.truncated.total).field("unnamed", trust.unnamed.total);
    json_.key("trust").array(describe(trust, profile_, kMostProblemImages),
                             [](const analysis::TrustLine& line) { return line.text; });
}

}  // namespace

void write_html(analysis::Profile& profile, const Settings& settings, Output& out) {
    out.print(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>dcprof</title>
<style>{}</style>
{}<script id="data" type="application/json">)",
              dcprof_page_style, dcprof_page_body);
    PageWriter(profile, settings, out).write_data();
    out.print("</script>\n<script>\n'use strict';\n{}</script>\n</html>\n", dcprof_page_script);
}

}  // namespace dcprof::exports
