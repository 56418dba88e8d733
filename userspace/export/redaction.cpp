// SPDX-License-Identifier: GPL-2.0-or-later
// Copies a catalog row by row, with kernel addresses shifted and command lines cut.
#include "export/redaction.h"

#include "export/kernel_addresses.h"

namespace dcprof::exports {
namespace {

/// Where an archive's kernel images appear to begin. Readers take 0 for "not known".
constexpr Offset kArchiveKernelOrigin = 0x1000000;

/// Leaves the recorder's name, as in "dcprof record".
void remove_arguments(std::vector<std::string>& words) {
    words.resize(std::min<size_t>(words.size(), 2));
    std::erase_if(words, [](const std::string& word) { return word.starts_with('-'); });
}

/// The new id of each row of a table, but for row 0, which stands for "none" everywhere.
template <typename Id, typename Item, typename Copy>
void copy_rows(const Table<Id, Item>& rows, std::vector<Id>& ids, Copy copy) {
    ids.assign(1, Id{});
    for (size_t index = 1; index < rows.size(); ++index) {
        const auto id = static_cast<Id>(index);
        ids.push_back(copy(id, rows[id]));
    }
}

}  // namespace

RedactedProfile redact(const analysis::Profile& profile, Disclosure disclosure) {
    const Catalog& from = profile.catalog();
    RedactedProfile result;
    Catalog& to = result.catalog;
    // A reader dates the samples by a session's start and the elapsed time. Those of a rotated file
    // or of a selection are not the recorder's.
    const analysis::Span span = profile.span();
    const Nanoseconds start = span.begin == 0 ? 0 : span.begin - profile.clock_offset();
    const bool is_cut = profile.filter().selects_times();
    for (Session session : from.sessions()) {
        if (session.wall_clock_offset == profile.clock_offset()) {
            session.start_time = std::max(session.start_time, start);
        }
        if (!disclosure.command_line) {
            remove_arguments(session.command_line);
        }
        to.add_session(session);
    }
    for (const std::string& note : from.notes()) {
        to.add_note(note);
    }
    std::vector<EventId>& events = result.events;
    for (const Event& event : from.events()) {
        events.push_back(to.intern(event));
    }
    const bool has_span = span.begin != 0 && from.total(Counter::elapsed_ns) != 0;
    if (has_span) {
        to.count(Counter::elapsed_ns, span.end - span.begin);
    }
    for (const Tally& tally : from.tallies()) {
        if ((tally.counter == Counter::elapsed_ns && has_span) ||
            (tally.counter == Counter::cpu_time_used_ns && is_cut)) {
            continue;
        }
        const size_t event = index_of(tally.event);
        to.count(tally.counter, tally.amount, event < events.size() ? events[event] : EventId{});
    }

    const KernelAddresses addresses(from, disclosure.kernel_addresses, kArchiveKernelOrigin);
    std::vector<ImageId> images;
    std::vector<SymbolId> symbols;
    std::vector<LocationId> locations;
    std::vector<StackId>& stacks = result.stacks;
    std::vector<TaskId>& tasks = result.tasks;
    copy_rows(from.images(), images,
              [&](ImageId id, const ImageInfo&) { return to.intern(addresses.image(id)); });
    copy_rows(from.symbols(), symbols, [&](SymbolId, ImageSymbol symbol) {
        symbol.start = addresses.offset(symbol.image, symbol.start);
        return to.intern(images[index_of(symbol.image)], symbol);
    });
    copy_rows(from.locations(), locations, [&](LocationId, const Location& location) {
        return to.intern(Location{addresses.offset(location.image, location.offset),
                                  images[index_of(location.image)],
                                  symbols[index_of(location.symbol)]});
    });
    copy_rows(from.stacks(), stacks, [&](StackId, Stack stack) {
        return to.intern(
            Stack{stacks[index_of(stack.caller)], locations[index_of(stack.location)]});
    });
    copy_rows(from.tasks(), tasks, [&](TaskId, Task task) {
        task.executable = images[index_of(task.executable)];
        task.labels = to.intern(from[task.labels]);
        task.arguments = disclosure.command_line ? task.arguments : "";
        return to.intern(task);
    });
    return result;
}

}  // namespace dcprof::exports
