// SPDX-License-Identifier: GPL-2.0-or-later
// Copies a catalog row by row, with kernel addresses shifted and command lines cut.

#include "export/formats.h"
#include "export/kernel_addresses.h"
#include "export/sample_spool.h"
#include "store/catalog_log.h"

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
std::vector<Id> copy_rows(const Table<Id, Item>& rows, Copy copy) {
    std::vector<Id> ids(1);
    for (size_t index = 1; index < rows.size(); ++index) {
        const auto id = static_cast<Id>(index);
        ids.push_back(copy(id, rows[id]));
    }
    return ids;
}

}  // namespace

void log_redacted(const analysis::Profile& profile, const SampleSpool& samples,
                  std::span<const AuxData> aux, Disclosure disclosure, store::BlockSink& sink) {
    const Catalog& from = profile.catalog();
    Catalog to;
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
    std::vector<EventId> events;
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
    const auto images = copy_rows(from.images(), [&](ImageId id, const ImageInfo&) {
        return to.intern(addresses.image(id));
    });
    const auto symbols = copy_rows(from.symbols(), [&](SymbolId, ImageSymbol symbol) {
        symbol.start = addresses.offset(symbol.image, symbol.start);
        return to.intern(images[index_of(symbol.image)], symbol);
    });
    const auto locations = copy_rows(from.locations(), [&](LocationId, const Location& location) {
        return to.intern(Location{addresses.offset(location.image, location.offset),
                                  images[index_of(location.image)],
                                  symbols[index_of(location.symbol)]});
    });
    std::vector<StackId> stacks(1);
    for (size_t index = 1; index < from.stacks().size(); ++index) {
        const Stack stack = from[static_cast<StackId>(index)];
        stacks.push_back(
            to.intern(Stack{stacks[index_of(stack.caller)], locations[index_of(stack.location)]}));
    }
    const auto tasks = copy_rows(from.tasks(), [&](TaskId, Task task) {
        task.executable = images[index_of(task.executable)];
        task.labels = to.intern(from[task.labels]);
        task.arguments = disclosure.command_line ? task.arguments : "";
        return to.intern(task);
    });
    const auto replay = [&](const auto& take) {
        samples.replay(profile, SampleSpool::Clock::common,
                       [&](Sample sample, uint32_t /*bucket*/) {
                           sample.event = events[index_of(sample.event)];
                           sample.task = tasks[index_of(sample.task)];
                           sample.stack = stacks[index_of(sample.stack)];
                           take(sample);
                       });
    };
    store::log_samples(to, replay, aux, sink);
}

}  // namespace dcprof::exports
