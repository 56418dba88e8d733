// SPDX-License-Identifier: GPL-2.0-or-later
// Grouping buckets into rows, and putting rows in order.
#include "analysis/rows.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "analysis/own_code.h"
#include "base/hash.h"

namespace dcprof::analysis {
namespace {

/// Finds the owner of each task, once.
class Owners {
public:
    Owners(const Profile& profile, const Grouping& grouping)
        : profile_(profile), grouping_(grouping) {
        if (grouping.thread || grouping.process || grouping.thread_name || grouping.cgroup ||
            !grouping.labels.empty()) {
            by_task_.resize(profile.catalog().tasks().size());
            for (const Task& task : profile.catalog().tasks()) {
                if (task.tid == task.pid) {
                    main_threads_[process_key(task)] = &task;
                }
                if (!task.arguments.empty()) {
                    arguments_[process_key(task)] = task.arguments;
                }
            }
        }
    }

    const std::shared_ptr<const Owner>& of(TaskId task) {
        if (by_task_.empty()) {
            return nobody_;
        }
        std::shared_ptr<const Owner>& owner = by_task_[index_of(task)];
        if (!owner) {
            const Owner described = describe(profile_.catalog()[task]);
            owner =
                distinct_.try_emplace(described, std::make_shared<Owner>(described)).first->second;
        }
        return owner;
    }

private:
    using ProcessKey = std::tuple<uint32_t, uint64_t, ImageId>;

    static ProcessKey process_key(const Task& task) {
        return {task.pid, task.generation, task.executable};
    }

    std::string process_name(const Task& task) const {
        if (const auto main = main_threads_.find(process_key(task)); main != main_threads_.end()) {
            return main->second->name;
        }
        return task.executable == kNoImage
                   ? task.name
                   : std::string(profile_.functions().image_name(task.executable));
    }

    Owner describe(const Task& task) const {
        Owner owner;
        if (grouping_.thread || grouping_.process) {
            owner.pid = task.pid;
            owner.process = process_name(task);
            const auto known = arguments_.find(process_key(task));
            owner.arguments = known != arguments_.end() ? known->second : "";
        }
        if (grouping_.thread) {
            owner.tid = task.tid;
        }
        if (grouping_.thread || grouping_.thread_name) {
            owner.thread = task.name;
        }
        if (grouping_.cgroup) {
            owner.cgroup = task.cgroup.empty() ? "[unknown]" : task.cgroup;
        }
        for (const std::string& key : grouping_.labels) {
            owner.labels.emplace_back(profile_.catalog()[task.labels].value_of(key));
        }
        return owner;
    }

    const Profile& profile_;
    Grouping grouping_;
    std::shared_ptr<const Owner> nobody_;
    std::vector<std::shared_ptr<const Owner>> by_task_;
    std::map<Owner, std::shared_ptr<const Owner>> distinct_;
    std::map<ProcessKey, const Task*> main_threads_;
    std::map<ProcessKey, std::string_view> arguments_;
};

struct RowKey {
    ImageId application = kNoImage;
    ImageId image = kNoImage;
    FunctionId function = kNoFunction;
    SourceFileId file = kNoSourceFile;
    uint32_t line = 0;
    uint32_t parent = 0;  ///< Its position in the level above.
    uint32_t cpu = 0;
    uint32_t step = 0;
    Offset offset = 0;
    const Owner* owner = nullptr;

    bool operator==(const RowKey&) const = default;
};

struct RowKeyHash {
    size_t operator()(const RowKey& key) const {
        const uint64_t code = hash_pair(index_of(key.application) << 32 | index_of(key.image),
                                        index_of(key.function) << 32 | index_of(key.file));
        const uint64_t rest = hash_pair(uint64_t{key.line} << 32 | key.parent,
                                        key.offset + key.cpu + (uint64_t{key.step} << 32));
        return hash_pair(code ^ std::hash<const Owner*>{}(key.owner), rest);
    }
};

/// All the rows at one depth, whatever their parents.
class Level {
public:
    Level(Profile& profile, const Grouping& grouping)
        : profile_(profile), grouping_(grouping), owners_(profile, grouping) {}

    /// Returns the position of the bucket's row.
    uint32_t add(const Bucket& bucket, size_t column, uint32_t parent) {
        const RowKey key = key_of(bucket, parent);
        const auto [entry, is_new] = positions_.try_emplace(key, rows.size());
        if (is_new) {
            rows.push_back(make_row(key, bucket));
            parents.push_back(parent);
        }
        rows[entry->second].cells.add(column, bucket.weight);
        return entry->second;
    }

    std::vector<ReportRow> rows;
    std::vector<uint32_t> parents;

private:
    RowKey key_of(const Bucket& bucket, uint32_t parent) {
        RowKey key{.parent = parent,
                   .cpu = grouping_.cpu ? bucket.cpu : 0,
                   .step = grouping_.time ? bucket.step : 0,
                   .owner = owners_.of(bucket.task).get()};
        const LocationId location = profile_.leaf(bucket);
        if (grouping_.application) {
            key.application = profile_.application_of(bucket);
        }
        if (grouping_.image || grouping_.symbol || grouping_.address) {
            key.image = profile_.image_of(bucket);
        }
        if (grouping_.address) {
            key.offset = profile_.catalog()[location].offset;
        }
        if (grouping_.line || (grouping_.symbol && grouping_.inlined)) {
            const std::span<const Place> places = profile_.functions().places_at(location);
            const Place& place = !grouping_.inlined ? places.back()
                                 : grouping_.own_code || profile_.catalog()[bucket.event].off_cpu
                                     ? own_place(profile_.functions(), places)
                                     : places.front();
            key.function = grouping_.symbol ? place.function : kNoFunction;
            key.file = grouping_.line ? place.file : kNoSourceFile;
            key.line = grouping_.line ? place.line : 0;
        } else if (grouping_.symbol) {
            key.function = profile_.functions().at(location);
        }
        return key;
    }

    ReportRow make_row(const RowKey& key, const Bucket& bucket) {
        ReportRow row = row_of_function(profile_, key.function);
        row.application = key.application;
        row.image = key.image;
        row.place = {key.function, key.file, key.line};
        row.cpu = key.cpu;
        row.step = key.step;
        row.owner = owners_.of(bucket.task);
        if (grouping_.address) {
            row.address = profile_.catalog()[key.image].address_of(key.offset);
        }
        return row;
    }

    Profile& profile_;
    Grouping grouping_;
    Owners owners_;
    tsl::robin_map<RowKey, uint32_t, RowKeyHash> positions_;
};

}  // namespace

std::vector<ReportRow> make_rows(Profile& profile, const Columns& columns,
                                 std::span<const Grouping> groupings) {
    std::vector<Level> levels;
    levels.reserve(groupings.size());
    for (const Grouping& grouping : groupings) {
        levels.emplace_back(profile, grouping);
    }
    for (size_t column = 0; column < columns.size(); ++column) {
        for (const Bucket* bucket : columns[column].buckets) {
            uint32_t parent = 0;
            for (Level& level : levels) {
                parent = level.add(*bucket, column, parent);
            }
        }
    }

    const RowOrder order(profile);
    for (size_t depth = levels.size() - 1; depth > 0; --depth) {
        Level& level = levels[depth];
        std::vector<ReportRow>& above = levels[depth - 1].rows;
        for (size_t index = 0; index < level.rows.size(); ++index) {
            above[level.parents[index]].children.push_back(std::move(level.rows[index]));
        }
        for (ReportRow& row : above) {
            order.sort(row.children);
        }
    }
    order.sort(levels.front().rows);
    return std::move(levels.front().rows);
}

std::vector<ReportRow> make_rows(Profile& profile, const Columns& columns,
                                 const Grouping& grouping) {
    return make_rows(profile, columns, std::span(&grouping, 1));
}

ReportRow row_of_function(const Profile& profile, FunctionId id) {
    const Function& function = profile.functions()[id];
    const ImageInfo& image = profile.catalog()[function.image];
    return {.image = function.image,
            .place = {id},
            .address = function.start == 0 ? 0 : image.address_of(function.start)};
}

void add_first_lines(Profile& profile, std::span<ReportRow> rows) {
    for (ReportRow& row : rows) {
        if (row.place.line == 0) {
            row.place = profile.functions().first_line(row.place.function);
        }
    }
}

RowOrder::RowOrder(const Profile& profile, std::vector<SortKey> keys, bool reverse)
    : functions_(profile.functions()), keys_(std::move(keys)), reverse_(reverse) {
    using enum SortKey;
    keys_.insert(keys_.end(), {sample, image, application, symbol, line, address});
}

std::weak_ordering RowOrder::compare(SortKey key, const ReportRow& a, const ReportRow& b) const {
    const auto by_name = [&](ImageId one, ImageId other) {
        return one == other ? std::strong_ordering::equal
                            : functions_.image_name(one) <=> functions_.image_name(other);
    };
    switch (key) {
    case SortKey::sample:
        return b.cells <=> a.cells;
    case SortKey::image:
        return by_name(a.image, b.image);
    case SortKey::application:
        return by_name(a.application, b.application);
    case SortKey::symbol:
        return functions_[a.place.function].name <=> functions_[b.place.function].name;
    case SortKey::line:
        return std::tie(functions_[a.place.file], a.place.line) <=>
               std::tie(functions_[b.place.file], b.place.line);
    case SortKey::address:
        break;
    }
    return a.address <=> b.address;
}

bool RowOrder::operator()(const ReportRow& a, const ReportRow& b) const {
    if (a.step != b.step) {
        return (a.step < b.step) != reverse_;
    }
    for (const SortKey key : keys_) {
        if (const std::weak_ordering order = compare(key, a, b); std::is_neq(order)) {
            return std::is_lt(order) != reverse_;
        }
    }
    return false;
}

void RowOrder::sort(std::vector<ReportRow>& rows) const {
    // Rows are large, so each is moved only once.
    std::vector<ReportRow*> order;
    order.reserve(rows.size());
    for (ReportRow& row : rows) {
        order.push_back(&row);
    }
    std::ranges::stable_sort(
        order, [&](const ReportRow* a, const ReportRow* b) { return (*this)(*a, *b); });
    std::vector<ReportRow> sorted;
    sorted.reserve(rows.size());
    for (ReportRow* row : order) {
        sorted.push_back(std::move(*row));
    }
    rows = std::move(sorted);
}

}  // namespace dcprof::analysis
