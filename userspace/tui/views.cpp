// SPDX-License-Identifier: GPL-2.0-or-later
// From a profile to the lines of each view.
#include "tui/views.h"

#include <fmt/format.h>

#include "analysis/annotation.h"
#include "analysis/call_graph.h"
#include "base/text.h"

namespace dcprof::tui {
namespace {

using analysis::ReportRow;

class Lister {
public:
    Lister(analysis::Profile& profile, EventId event, const Subject& subject)
        : profile_(profile), subject_(subject), columns_{analysis::make_column(profile, event)} {}

    ItemList symbols() {
        const Catalog& catalog = profile_.catalog();
        std::erase_if(columns_.front().buckets, [&](const analysis::Bucket* bucket) {
            return (subject_.pid && catalog[bucket->task].pid != *subject_.pid) ||
                   (!subject_.image.empty() &&
                    path_of(profile_.image_of(*bucket)) != subject_.image);
        });
        ItemList list{heading(fmt::format("{:<24} symbol", "image"))};
        for (const ReportRow& row : rows({.image = true, .symbol = true})) {
            list.items.push_back(function_item(row.place.function, row.cells[0], total()));
        }
        return list;
    }

    ItemList images() {
        ItemList list{heading("image")};
        for (const ReportRow& row : rows({.image = true})) {
            const std::string& path = path_of(row.image);
            list.items.push_back(
                item(row.cells[0], total(), path.empty() ? "[unknown]" : path, {.image = path}));
        }
        return list;
    }

    ItemList processes() {
        ItemList list{heading(fmt::format("{:>7} process", "pid"))};
        for (const ReportRow& row : rows({.process = true})) {
            list.items.push_back(item(row.cells[0], total(),
                                      fmt::format("{:>7} {}", row.owner->pid, row.owner->process),
                                      {.pid = row.owner->pid}));
        }
        return list;
    }

    ItemList calls() {
        ItemList list{heading("callers and callees of " + subject_.function)};
        for (const auto& entry : analysis::make_call_graph(profile_, columns_, false)) {
            if (subject_of(entry.row.place.function) != subject_) {
                continue;
            }
            for (const auto& [caption, arcs] :
                 {std::pair{"Called by", &entry.callers}, {"Calls", &entry.callees}}) {
                list.items.push_back({caption});
                for (const analysis::Arc& arc : *arcs) {
                    list.items.push_back(function_item(arc.function, arc.cells[0], entry.total[0]));
                }
            }
        }
        return list;
    }

    ItemList code() {
        std::erase_if(columns_.front().buckets, [&](const analysis::Bucket* bucket) {
            return subject_of(profile_.functions().at(profile_.leaf(*bucket))) != subject_;
        });
        ItemList list{heading("instructions of " + subject_.function)};
        for (const ReportRow& row : analysis::sampled_functions(profile_, columns_)) {
            for (const auto& [address, text, place, cells] :
                 analysis::annotate_code(profile_, row)) {
                const std::string line =
                    place.line == 0
                        ? ""
                        : fmt::format("{}:{}", base_name(profile_.functions()[place.file]),
                                      place.line);
                list.items.push_back(item(cells[0], row.cells[0],
                                          fmt::format("{:8x}  {:<44} {}", address, text, line)));
            }
        }
        return list;
    }

private:
    static std::string heading(std::string_view rest) {
        return fmt::format("{:>7} {:>8}  {}", "%", "samples", rest);
    }

    static Item item(const analysis::Weight& part, const analysis::Weight& whole,
                     std::string_view text, Subject subject = {}) {
        const double share = analysis::percent(part, whole);
        return {part.empty() ? fmt::format("{:18}{}", "", text)
                             : fmt::format("{:7.2f} {:>8}  {}", share, part.samples, text),
                share, std::move(subject)};
    }

    Item function_item(analysis::FunctionId id, const analysis::Weight& part,
                       const analysis::Weight& whole) const {
        const analysis::Function& function = profile_.functions()[id];
        return item(part, whole,
                    fmt::format("{:<24} {}", profile_.functions().image_name(function.image),
                                function.name),
                    subject_of(id));
    }

    std::vector<ReportRow> rows(const analysis::Grouping& grouping) {
        return analysis::make_rows(profile_, columns_, grouping);
    }
    const analysis::Weight& total() const { return columns_.front().total; }
    const std::string& path_of(ImageId image) const { return profile_.catalog()[image].path; }
    Subject subject_of(analysis::FunctionId id) const {
        const analysis::Function& function = profile_.functions()[id];
        return {path_of(function.image), function.name};
    }

    analysis::Profile& profile_;
    const Subject& subject_;
    analysis::Columns columns_;
};

}  // namespace

ItemList make_list(analysis::Profile& profile, EventId event, View view, const Subject& subject) {
    Lister lister(profile, event, subject);
    switch (view) {
    case View::images:
        return lister.images();
    case View::processes:
        return lister.processes();
    case View::calls:
        return lister.calls();
    case View::code:
        return lister.code();
    default:
        return lister.symbols();
    }
}

}  // namespace dcprof::tui
