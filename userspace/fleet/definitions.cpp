// SPDX-License-Identifier: GPL-2.0-or-later
// One query for each table, with the wanted hashes sent along.
#include "fleet/definitions.h"

namespace dcprof::fleet {

template <typename Map>
RowsIn Definitions::fetch(const TableSchema& table, const Map& wanted, std::string_view order) {
    SentTable hashes{"wanted", "id UInt64"};
    for (const auto& entry : wanted) {
        hashes.rows(entry.first);
    }
    if (wanted.empty()) {
        return RowsIn("");
    }
    return store_.select(
        fmt::format("SELECT {} FROM {} PREWHERE hash IN wanted WHERE {} {} LIMIT 1 BY hash",
                    table.names(false), store_.table(table.name), days_, order),
        {&hashes});
}

void Definitions::fetch_images() {
    tsl::robin_map<uint64_t, ImageId> wanted = images_;
    for (const auto& [hash, id] : images_) {
        if (id != kNoImage || hash == 0) {
            wanted.erase(hash);
        }
    }
    RowsIn rows = fetch(kImages, wanted, "ORDER BY path, hash");
    size_t found = 0;
    ImageInfo image;
    std::string details;
    for (uint64_t hash = 0; rows(hash, image.path, image.build_id, details); ++found) {
        unpack_details(details, image);
        images_[hash] = catalog_.intern(image);
    }
    missing_ += wanted.size() - found;
}

void Definitions::fetch_tasks() {
    struct Row {
        uint64_t hash = 0;
        Task task;
        uint64_t program = 0;
    };
    std::vector<Row> found;
    RowsIn rows = fetch(kTasks, tasks_, "ORDER BY thread, hash");
    Row row;
    Event event;
    uint64_t period = 0;
    uint8_t end = 0;
    uint8_t from_group = 0;
    Idleness idleness{};
    std::string details;
    while (rows(row.hash, row.task.name, row.program, event.name, period, end, from_group, idleness,
                details)) {
        unpack_details(details, event);
        tasks_[row.hash] = {{.event = catalog_.intern(event),
                             .end = static_cast<StackEnd>(std::min<int>(end, DCPROF_END_OTHER)),
                             .from_group = from_group != 0},
                            period,
                            idleness != Idleness::busy};
        // A store has no thread ids, and with none a thread could pass for idle by its name.
        row.task.tid = 0;
        row.task.tid = row.task.is_idle() && idleness == Idleness::busy ? 1 : 0;
        images_[row.program];
        found.push_back(row);
    }
    if (found.size() != tasks_.size()) {
        fail("{} has lost rows of its table tasks; push the files again, with an empty cache",
             store_.address().url);
    }
    fetch_images();
    for (Row& each : found) {
        each.task.executable = images_[each.program];
        tasks_[each.hash].key.task = catalog_.intern(each.task);
    }
}

void Definitions::enter_frame(FrameRow& row) {
    const ImageId image = images_[row.image];
    const size_t depth =
        std::min({row.inlined.size(), row.files.size(), row.lines.size(), row.namesakes.size()});
    std::vector<images::SourceFrame> source;
    source.reserve(depth);
    for (size_t at = 0; at < depth; ++at) {
        source.push_back({std::move(row.inlined[at]), std::move(row.files[at]), row.lines[at],
                          row.namesakes[at]});
    }
    profile_.functions().learn_source(image, row.offset, std::move(source));
    SymbolId symbol = kNoSymbol;
    if (row.has_symbol != 0) {
        const size_t known = catalog_.symbols().size();
        symbol = catalog_.intern(image, row.symbol);
        if (index_of(symbol) >= known) {
            profile_.functions().learn_source(
                image, row.symbol.start,
                {row.first_file.empty() ? 0U : 1U, {"", row.first_file, row.first_line}});
        }
    }
    locations_[frames_.at(row.hash)] = catalog_.intern(Location{row.offset, image, symbol});
}

/// The table is sorted by frames, so most of a row's are those of the row before.
Definitions::StackNodes Definitions::fetch_stacks() {
    StackNodes found;
    RowsIn rows = fetch(kStacks, stacks_);
    std::vector<uint64_t> frames;
    std::vector<uint64_t> before;
    std::vector<uint32_t> path{0};
    for (uint64_t hash = 0; rows(hash, frames); std::swap(frames, before)) {
        auto frame = std::ranges::mismatch(frames, before).in1;
        path.resize(1 + static_cast<size_t>(frame - frames.begin()));
        for (; frame != frames.end(); ++frame) {
            found.nodes.push_back(
                {path.back(), frames_.try_emplace(*frame, frames_.size()).first->second});
            path.push_back(static_cast<uint32_t>(found.nodes.size() - 1));
        }
        found.tops.emplace_back(hash, path.back());
    }
    missing_ += stacks_.size() - found.tops.size();
    return found;
}

void Definitions::fetch_frames() {
    RowsIn rows = fetch(kFrames, frames_, "ORDER BY image, position, known DESC");
    size_t found = 0;
    FrameRow row;
    for (; row.through(rows); ++found) {
        images_[row.image];
    }
    fetch_images();
    locations_.resize(frames_.size());
    for (rows.rewind(); row.through(rows);) {
        enter_frame(row);
    }
    missing_ += frames_.size() - found;
}

void Definitions::fetch_code() {
    const StackNodes found = fetch_stacks();
    fetch_frames();
    std::vector<StackId> ids(found.nodes.size());
    for (size_t at = 1; at < ids.size(); ++at) {
        const auto [caller, frame] = found.nodes[at];
        ids[at] = catalog_.intern(Stack{ids[caller], locations_[frame]});
    }
    for (const auto& [hash, top] : found.tops) {
        stacks_[hash] = ids[top];
    }
}

size_t Definitions::define(std::vector<StackSum>& sums, bool has_whole_stacks) {
    for (const StackSum& sum : sums) {
        tasks_[sum.task];
    }
    fetch_tasks();
    stacks_.reserve(has_whole_stacks ? sums.size() : 0);
    // All stacks of an idle thread's task are idle, or all are interrupts, so any tells which.
    const auto has_callers = [&](const StackSum& sum) {
        return sum.callers != 0 && (has_whole_stacks || tasks_.at(sum.task).is_idle_thread);
    };
    for (const StackSum& sum : sums) {
        if (has_callers(sum)) {
            stacks_[sum.callers];
        }
        frames_.try_emplace(sum.leaf, frames_.size());
    }
    fetch_code();
    for (StackSum& sum : sums) {
        StackId below = has_callers(sum) ? stacks_.at(sum.callers) : kEmptyStack;
        if (below == kEmptyStack && has_callers(sum)) {
            below = catalog_.intern(Stack{kEmptyStack, kNoLocation});
        }
        const StoredTask& task = tasks_.at(sum.task);
        sum.period = task.period;
        sum.key = task.key;
        sum.key.stack = catalog_.intern(Stack{below, locations_[frames_.at(sum.leaf)]});
    }
    return missing_;
}

}  // namespace dcprof::fleet
