// SPDX-License-Identifier: GPL-2.0-or-later
// What each version of HotSpot has to do before it can free code or a class that has been running.
#include "runtime/jvm/reuse.h"

namespace dcprof::runtime::jvm {

void Reuse::Quiet::note(Nanoseconds time, uint64_t counter, uint64_t safe_until) {
    constexpr size_t kMostMarks = 4;
    while (!marks_.empty() && (marks_.front().second < counter || marks_.size() > kMostMarks)) {
        marks_.pop_front();
    }
    if (marks_.empty() || marks_.back().second != safe_until) {
        marks_.emplace_back(time, safe_until);
    }
}

Reuse::Reuse(const Host& host, const Layout& layout)
    : host_(host),
      layout_(layout),
      collections_at_(read_or_zero(host, layout.collected_heap) + layout.collections) {
    if (const uint64_t counter = read_or_zero(host, layout.symbols.unloaded_classes);
        counter != 0) {
        unloaded_at_ = read_or_zero(host, counter + layout.counter_value);
    }
    note(0, {});  // As the VM began.
    observe();
}

std::optional<Reuse::Counters> Reuse::read_counters() const {
    const Symbols& symbols = layout_.symbols;
    Counters counters;
    const auto read = [&](uint64_t address, auto& value) {
        return address == 0 ||
               host_.memory.read(address, std::as_writable_bytes(std::span(&value, 1)));
    };
    // _total_full_collections follows _total_collections.
    uint64_t both = 0;
    uint8_t has_redefined = 0;  // Java 11 has no count.
    if (!read(symbols.sweeps_finished, counters.sweeps_finished) ||
        !read(symbols.sweeps_begun, counters.sweeps_begun) ||
        !read(symbols.gc_epoch, counters.gc_epoch) || !read(unloaded_at_, counters.unloaded) ||
        !read(collections_at_, both) || !read(symbols.redefinitions, counters.redefinitions) ||
        !read(symbols.has_redefined, has_redefined)) {
        return std::nullopt;
    }
    counters.redefinitions += has_redefined;
    counters.collections = both & UINT32_MAX;
    counters.full_collections = both >> 32;
    return counters;
}

void Reuse::note(Nanoseconds time, const Counters& counters) {
    // A marking keeps all that runs while it lasts. The epoch is odd meanwhile. A full collection
    // may start over without a new epoch. Without an epoch, any collection may begin a marking.
    if (layout_.symbols.gc_epoch != 0) {
        const uint64_t count = counters.gc_epoch + 2 * counters.full_collections;
        markings_.note(time, count, count + count % 2);
    } else {
        markings_.note(time, counters.collections, counters.collections);
    }
    // In 17, one sweep makes a zombie of a method that no stack has, and only the next frees it. In
    // 11 one sweep can do both, and sweeps that never were count as finished.
    if (layout_.symbols.sweeps_begun != 0 && layout_.symbols.sweeps_finished != 0) {
        sweeps_.note(time, counters.sweeps_begun,
                     layout_.version >= 17 ? counters.sweeps_finished + 1 : counters.sweeps_begun);
    }
    // A class is counted before its memory is freed. The old methods of one that an agent has
    // redefined are not, and can go after any marking.
    if (counters.redefinitions != 0) {
        unloadings_ = {};
    } else if (unloaded_at_ != 0) {
        unloadings_.note(time, counters.unloaded, counters.unloaded);
    }
}

void Reuse::observe() {
    const Nanoseconds before = host_.now();
    const std::optional<Counters> counters = read_counters();
    is_gone_ = !counters;
    if (counters) {
        note(host_.now(), *counters);
        observed_at_ = before;
    }
}

Nanoseconds Reuse::quiet_since(Of what) const {
    if (is_gone_) {
        return UINT64_MAX;
    }
    if (what == Of::classes) {
        return std::min(markings_.since(), unloadings_.since());
    }
    if (layout_.version >= 21) {
        return markings_.since();
    }
    // In 11, a sweep that has begun already can free what a later collection unloads.
    return layout_.version >= 17 ? sweeps_.since() : std::max(sweeps_.since(), markings_.since());
}

Tenure Reuse::first_sighting(Of what, Nanoseconds began) {
    observe();
    return {.since = std::min(quiet_since(what), host_.now()), .until = began};
}

}  // namespace dcprof::runtime::jvm
