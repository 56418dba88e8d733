// SPDX-License-Identifier: GPL-2.0-or-later
// Lists of functions, of one function's callers and callees, and of images, processes and threads.
#include <fmt/format.h>

#include "analysis/short_name.h"
#include "base/text.h"
#include "tui/list_view.h"

namespace dcprof::tui {
namespace {

using analysis::FunctionId;
using analysis::ReportRow;
using analysis::TreeRow;

/// The last two columns of a list of functions.
class NameColumns {
public:
    explicit NameColumns(size_t width)
        : width_(width), image_width_(std::min<size_t>(width / 7, 24)) {}

    std::string titles() const { return fmt::format("  {:<{}} function", "image", image_width_); }

    ScreenLine add(ScreenLine line, const Slice& slice, FunctionId id,
                   std::string_view remark = {}) const {
        const analysis::Functions& functions = slice.functions();
        line.add("  ").field(functions.image_name(functions[id].image), image_width_).add(" ");
        const size_t room = line.room_in(width_);
        line.add(function_label(slice, id, room - std::min(room / 2, columns_of(remark))));
        return line.add(remark, Emphasis::faint);
    }

private:
    size_t width_;
    size_t image_width_;
};

/// For each function, the line at which it waited longest.
std::map<FunctionId, std::string> waiting_lines(const Slice& slice, bool inlined) {
    std::map<FunctionId, std::string> lines;
    for (const ReportRow& row : make_rows(slice.profile(), slice.columns(),
                                          {.symbol = true, .line = true, .inlined = inlined})) {
        if (row.place.line != 0) {
            const auto [entry, is_new] = lines.try_emplace(
                row.place.function,
                fmt::format("  {}:{}", base_name(slice.functions()[row.place.file]),
                            row.place.line));
            entry->second += is_new || entry->second.ends_with("…") ? "" : ", …";
        }
    }
    return lines;
}

}  // namespace

std::unique_ptr<View> list_functions(const Context& context) {
    if (context.profiles.is_comparison()) {
        return list_changes(context);
    }
    auto list = std::make_unique<ListView>(context, context.slice());
    Slice& slice = list->slice();
    const Settings& settings = context.settings;
    const bool with_samples = slice.is_timed() && context.size.width >= kWideScreen;
    const NameColumns names(context.size.width);
    list->title = settings.by_total ? "Functions by total" : "Functions by self";
    list->title += settings.inline_in_list ? ", inlined ones too" : "";
    list->title += settings.by_total ? " (o: by self)" : " (o: by total)";
    list->hints = "Enter code  m my line  c callers  d/u tree  g flames  / search";
    list->heading = (with_samples ? " samples" : "") + figure_titles(slice, "self%") +
                    figure_titles(slice, "total%") + names.titles();

    std::vector<TreeRow> costs = slice.costs(settings.inline_in_list);
    if (settings.by_total) {
        std::ranges::stable_sort(costs, std::greater{}, &TreeRow::total);
    }
    const auto lines = slice.event().off_cpu ? waiting_lines(slice, settings.inline_in_list)
                                             : std::map<FunctionId, std::string>{};
    Search search(context.page.search);
    for (const TreeRow& cost : costs) {
        const auto waited = lines.find(cost.function);
        const std::string remark = waited == lines.end() ? "" : waited->second;
        const auto draw = [&slice, names, with_samples, cost, remark] {
            ScreenLine line(with_samples ? fmt::format("{:>8}", cost.self.samples) : "");
            line.add(figures(slice, cost.self)).add(figures(slice, cost.total));
            return names.add(line, slice, cost.function, remark);
        };
        if (search.finds(slice, cost.function)) {
            list->rows.push_back({slice.mark_of(cost.function), draw, cost.function});
        }
    }
    list->place_cursor();
    return list;
}

std::unique_ptr<View> list_calls(const Context& context) {
    auto list = std::make_unique<ListView>(context, context.slice());
    Slice& slice = list->slice();
    const Page& page = context.page;
    const NameColumns names(context.size.width);
    list->title = "Callers and callees of " +
                  analysis::name_to_fit(page.subject->name, context.size.width / 2);
    list->hints = "Enter go there  a code  u all callers  f focus  Esc back";
    list->heading = figure_titles(slice, "total%") + "  of it" + names.titles();

    const auto& graph = slice.call_graph(context.inline_frames());
    const FunctionId subject = slice.find(*page.subject);
    const auto entry =
        std::ranges::find(graph, subject, [](const auto& one) { return one.row.place.function; });
    if (entry == graph.end()) {
        return list;
    }
    const auto add_row = [&](FunctionId id, analysis::Weight part, uint64_t section) {
        const auto draw = [&slice, names, id, part, whole = entry->total[0]] {
            return names.add(
                figures(slice, part).add(fmt::format("{:6.1f}%", percent(part, whole))), slice, id);
        };
        const auto open = [&page, &slice, id, subject] {
            return page.leading_to(id == subject ? Kind::code : Kind::calls, slice.name_of(id));
        };
        list->rows.push_back({hash_pair(slice.mark_of(id), section), draw, id, open});
    };
    Search search(page.search);
    const auto add_arcs = [&](const char* caption, const std::vector<analysis::Arc>& arcs) {
        list->add_line(ScreenLine(arcs.empty() ? fmt::format("{} nothing", caption) : caption,
                                  Emphasis::heading));
        for (const analysis::Arc& arc : arcs) {
            if (search.finds(slice, arc.function)) {
                add_row(arc.function, arc.cells[0], &arcs == &entry->callers ? 1 : 2);
            }
        }
    };
    add_arcs("Called by", entry->callers);
    const size_t start = list->rows.size() > 1 ? 1 : 2;
    list->add_line(ScreenLine(
        fmt::format("The function; self {}{}", describe_share(slice, entry->row.cells[0]),
                    context.inline_frames() ? " without what is inlined in it" : ""),
        Emphasis::heading));
    add_row(subject, entry->total[0], 0);
    add_arcs("Calls", entry->callees);
    list->place_cursor(start);
    return list;
}

std::unique_ptr<View> list_owners(const Context& context) {
    const Page& page = context.page;
    // Ids differ from run to run.
    const bool by_name = context.profiles.is_comparison();
    // The list has the others too, so that another can be chosen.
    Scope scope = page.scope;
    if (page.kind == Kind::images) {
        scope.image.reset();
    } else {
        scope.tid.reset();
        scope.thread_name.reset();
        scope.pid = page.kind == Kind::threads ? scope.pid : std::nullopt;
    }
    const Reading needed{.by_thread = page.kind != Kind::images && !by_name};
    auto list =
        std::make_unique<ListView>(context, context.profiles.slice(page.side, scope, needed));
    Slice& slice = list->slice();
    list->hints = "Enter choose it  x all samples  / search  Esc back";
    const Search search(page.search);
    // `choose` narrows a scope to a row, and returns the row's label.
    const auto add_rows = [&](const char* title, const char* titles, const analysis::Grouping& by,
                              const auto& choose) {
        list->title = title;
        list->heading = figure_titles(slice, "%") + "  " + titles;
        for (const ReportRow& row : make_rows(slice.profile(), slice.columns(), by)) {
            Scope chosen = slice.scope();
            const std::string label = choose(row, chosen);
            const auto draw = [&slice, label, part = row.cells[0]] {
                return figures(slice, part).add("  " + label);
            };
            const auto open = [&page, chosen] { return Page{.scope = chosen, .side = page.side}; };
            if (search.finds(label)) {
                list->rows.push_back(
                    {.id = std::hash<std::string>{}(label), .draw = draw, .open = open});
            }
        }
    };
    if (page.kind == Kind::images) {
        add_rows("Images", "image", {.image = true}, [&](const ReportRow& row, Scope& chosen) {
            chosen.image = slice.profile().catalog()[row.image].path;
            return chosen.image->empty() ? "[unknown]" : *chosen.image;
        });
    } else if (by_name) {
        add_rows("Threads by name", "thread", {.thread_name = true},
                 [](const ReportRow& row, Scope& chosen) {
                     return chosen.thread_name.emplace(row.owner->thread);
                 });
    } else if (page.kind == Kind::processes) {
        add_rows("Processes", "    pid process", {.process = true},
                 [](const ReportRow& row, Scope& chosen) {
                     chosen.pid = row.owner->pid;
                     return fmt::format("{:>7} {}  {}", row.owner->pid, row.owner->process,
                                        row.owner->arguments);
                 });
    } else {
        add_rows("Threads", "    pid     tid thread", {.thread = true},
                 [](const ReportRow& row, Scope& chosen) {
                     // A thread has a row for each name that it had.
                     chosen.tid = row.owner->tid;
                     chosen.thread_name = row.owner->thread;
                     return fmt::format("{:>7} {:>7} {}", row.owner->pid, row.owner->tid,
                                        row.owner->thread);
                 });
    }
    list->place_cursor();
    return list;
}

}  // namespace dcprof::tui
