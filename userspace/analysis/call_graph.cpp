// SPDX-License-Identifier: GPL-2.0-or-later
// Folding call trees into a call graph.
//
// A node's total covers every sample below it. So one walk that adds it to the node's function,
// unless that function is already on the path, counts each sample once. The same goes for arcs.
#include "analysis/call_graph.h"

#include <tsl/robin_map.h>

#include <algorithm>

#include "analysis/call_tree.h"
#include "base/hash.h"

namespace dcprof::analysis {
namespace {

/// The total of a function or an arc.
struct Total {
    Cells cells;
    uint32_t on_path = 0;

    void enter(size_t column, const Weight& weight) {
        if (on_path++ == 0) {
            cells.add(column, weight);
        }
    }
};

struct ArcTotal : Total {
    FunctionId caller = kNoFunction;
    FunctionId callee = kNoFunction;
};

class GraphBuilder {
public:
    explicit GraphBuilder(const Profile& profile) : profile_(profile) {}

    void add(const CallTree& tree, size_t column) {
        selves_.resize(profile_.functions().size());
        totals_.resize(profile_.functions().size());
        std::vector<uint32_t> path;  // Of arcs.
        tree.walk(
            [&](CallTree::Node node) {
                const FunctionId function = tree.function(node);
                selves_[index_of(function)].add(column, tree.self[node]);
                totals_[index_of(function)].enter(column, tree.total[node]);
                path.push_back(arc_between(tree.function(tree.parent(node)), function));
                arcs_[path.back()].enter(column, tree.total[node]);
            },
            [&](CallTree::Node node) {
                --totals_[index_of(tree.function(node))].on_path;
                --arcs_[path.back()].on_path;
                path.pop_back();
            });
    }

    std::vector<CallGraphEntry> take_entries() {
        const std::vector<size_t> order = heaviest_first();
        std::vector<CallGraphEntry> entries(order.size());
        std::vector<CallGraphEntry*> entry_of(totals_.size());
        for (size_t rank = 0; rank < order.size(); ++rank) {
            const size_t function = order[rank];
            CallGraphEntry& entry = *(entry_of[function] = &entries[rank]);
            entry.row = row_of_function(profile_, static_cast<FunctionId>(function));
            entry.row.cells = std::move(selves_[function]);
            entry.total = std::move(totals_[function].cells);
        }
        for (const ArcTotal& arc : arcs_) {
            if (arc.caller != kNoFunction && !arc.cells.empty()) {
                entry_of[index_of(arc.callee)]->callers.push_back({arc.caller, arc.cells});
                entry_of[index_of(arc.caller)]->callees.push_back({arc.callee, arc.cells});
            }
        }
        for (CallGraphEntry& entry : entries) {
            sort(entry.callers);
            sort(entry.callees);
        }
        return entries;
    }

private:
    /// The functions that are on any stack.
    std::vector<size_t> heaviest_first() const {
        std::vector<size_t> functions;
        for (size_t function = 0; function < totals_.size(); ++function) {
            if (!totals_[function].cells.empty()) {
                functions.push_back(function);
            }
        }
        std::ranges::stable_sort(functions, [&](size_t a, size_t b) {
            const std::strong_ordering order = selves_[a] <=> selves_[b];
            return std::is_neq(order) ? std::is_gt(order) : totals_[a].cells > totals_[b].cells;
        });
        return functions;
    }

    uint32_t arc_between(FunctionId caller, FunctionId callee) {
        const auto [entry, is_new] =
            positions_.try_emplace(index_of(caller) << 32 | index_of(callee), arcs_.size());
        if (is_new) {
            arcs_.push_back({{}, caller, callee});
        }
        return entry->second;
    }

    static void sort(std::vector<Arc>& arcs) {
        std::ranges::sort(arcs, [](const Arc& a, const Arc& b) {
            const std::strong_ordering order = a.cells <=> b.cells;
            return std::is_neq(order) ? std::is_gt(order) : a.function < b.function;
        });
    }

    const Profile& profile_;
    std::vector<Cells> selves_;  ///< By function, as are the totals.
    std::vector<Total> totals_;
    std::vector<ArcTotal> arcs_;
    tsl::robin_map<uint64_t, uint32_t, MixedHash> positions_;
};

}  // namespace

std::vector<CallGraphEntry> make_call_graph(Profile& profile, const Columns& columns,
                                            bool inline_frames) {
    GraphBuilder builder(profile);
    for (size_t column = 0; column < columns.size(); ++column) {
        builder.add(CallTree(profile, columns[column], inline_frames), column);
    }
    return builder.take_entries();
}

void add_totals(Profile& profile, const Columns& columns, bool inline_frames,
                std::vector<ReportRow>& rows) {
    tsl::robin_map<FunctionId, Cells, MixedHash> own;
    for (ReportRow& row : rows) {
        own[row.place.function] = std::move(row.cells);
    }
    rows.clear();
    for (CallGraphEntry& entry : make_call_graph(profile, columns, inline_frames)) {
        entry.row.cells = std::move(own[entry.row.place.function]);
        entry.row.total = std::move(entry.total);
        rows.push_back(std::move(entry.row));
    }
    std::ranges::stable_sort(
        rows, [](const ReportRow& a, const ReportRow& b) { return a.total > b.total; });
}

}  // namespace dcprof::analysis
