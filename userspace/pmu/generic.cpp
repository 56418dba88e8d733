// SPDX-License-Identifier: GPL-2.0-or-later
// Tables of the generic events. The numbers are the kernel's ABI.
#include "pmu/generic.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace dcprof::pmu {
namespace {

struct KnownEvent {
    uint32_t type;
    uint64_t config;
    std::string_view name;
    std::string_view alias;
    std::string_view description;
};

struct Classic {
    std::string_view name;
    std::string_view generic;
    uint64_t unit_mask;
};

/// One of the three parts of a cache event's name. Its place in its table is its number.
struct CachePart {
    std::string_view name;
    std::string_view spellings;
    std::string_view description;
};

// clang-format off
constexpr auto kRows = std::to_array<KnownEvent>({
    {event_type::kHardware, 0, "cycles", "cpu-cycles", "Clock cycles when not halted"},
    {event_type::kHardware, 1, "instructions", "", "Instructions retired"},
    {event_type::kHardware, 2, "cache-references", "", "Accesses to the last level of cache, on most CPUs"},
    {event_type::kHardware, 3, "cache-misses", "", "Misses in the last level of cache, on most CPUs"},
    {event_type::kHardware, 4, "branches", "branch-instructions", "Branches retired"},
    {event_type::kHardware, 5, "branch-misses", "", "Branches mispredicted"},
    {event_type::kHardware, 6, "bus-cycles", "", "Cycles of the bus clock"},
    {event_type::kHardware, 7, "stalled-cycles-frontend", "idle-cycles-frontend", "Cycles waiting for instructions"},
    {event_type::kHardware, 8, "stalled-cycles-backend", "idle-cycles-backend", "Cycles waiting for data or a unit"},
    {event_type::kHardware, 9, "ref-cycles", "", "Cycles at the nominal frequency"},
    {event_type::kSoftware, 0, "cpu-clock", "", "Nanoseconds on a CPU, by timer"},
    {event_type::kSoftware, 1, "task-clock", "", "Nanoseconds that a thread ran, by timer"},
    {event_type::kSoftware, 2, "page-faults", "faults", "Page faults"},
    {event_type::kSoftware, 3, "context-switches", "cs", "Context switches"},
    {event_type::kSoftware, 4, "cpu-migrations", "migrations", "Moves of a thread to another CPU"},
    {event_type::kSoftware, 5, "minor-faults", "", "Page faults served from memory"},
    {event_type::kSoftware, 6, "major-faults", "", "Page faults that waited for I/O"},
    {event_type::kSoftware, 7, "alignment-faults", "", "Unaligned accesses that the kernel mended"},
    {event_type::kSoftware, 8, "emulation-faults", "", "Instructions that the kernel emulated"},
    {event_type::kSoftware, 9, "dummy", "", "Counts nothing"},
    {event_type::kSoftware, 11, "cgroup-switches", "", "Context switches to another cgroup"},
});

constexpr auto kClassics = std::to_array<Classic>({
    {"CPU_CLK_UNHALTED", "cycles", 0},
    {"INST_RETIRED", "instructions", 0},
    {"RETIRED_INSTRUCTIONS", "instructions", 0},
    {"UNHALTED_REFERENCE_CYCLES", "ref-cycles", 1},
    {"LLC_REFS", "cache-references", 0x4f},
    {"LLC_MISSES", "cache-misses", 0x41},
    {"BR_INST_RETIRED", "branches", 0},
    {"BR_MISS_PRED_RETIRED", "branch-misses", 0},
    {"TIMER", "cpu-clock", 0},
});

constexpr auto kCaches = std::to_array<CachePart>({
    {"L1-dcache", "l1-dcache l1-data l1-d l1d", "the first data cache"},
    {"L1-icache", "l1-icache l1-instruction l1-i l1i", "the first instruction cache"},
    {"LLC", "llc l2", "the last level of cache"},
    {"dTLB", "dtlb d-tlb data-tlb", "the data TLB"},
    {"iTLB", "itlb i-tlb instruction-tlb", "the instruction TLB"},
    {"branch", "branch bpu btb bpc", "the branch predictor"},
    {"node", "node", "the local node's memory"},
});
constexpr auto kOperations = std::to_array<CachePart>({
    {"load", "loads load read", "Loads"},
    {"store", "stores store write", "Stores"},
    {"prefetch", "prefetches prefetch speculative-read speculative-load", "Prefetches"},
});
constexpr auto kResults = std::to_array<CachePart>({
    {"", "refs reference ops access", "that reach"},
    {"misses", "misses miss", "that miss"},
});
// clang-format on

Event event_of(const KnownEvent& row, std::string_view name) {
    return {.name = std::string(name),
            .description = std::string(row.description),
            .type = row.type,
            .config = row.config,
            .unit = row.type == event_type::kSoftware && row.config <= 1 ? Unit::nanoseconds
                                                                         : Unit::events};
}

Event cache_event(size_t cache, size_t operation, size_t result) {
    const CachePart& verb = kOperations[operation];
    const std::string ending = result == 0 ? std::string(split(verb.spellings, ' ').front())
                                           : fmt::format("{}-misses", verb.name);
    return {.name = fmt::format("{}-{}", kCaches[cache].name, ending),
            .description = fmt::format("{} {} {}", verb.description, kResults[result].description,
                                       kCaches[cache].description),
            .type = event_type::kCache,
            .config = cache | operation << 8 | result << 16};
}

/// Takes a spelling of one of `parts`, and the dash after it, from the front of `text`.
std::optional<size_t> take_part(std::string_view& text, std::span<const CachePart> parts) {
    for (size_t index = 0; index < parts.size(); index++) {
        for (const std::string_view spelling : split(parts[index].spellings, ' ')) {
            if (text == spelling || (text.starts_with(spelling) && text[spelling.size()] == '-')) {
                text.remove_prefix(std::min(text.size(), spelling.size() + 1));
                return index;
            }
        }
    }
    return std::nullopt;
}

std::optional<Event> find_cache_event(std::string_view name) {
    const std::optional<size_t> cache = take_part(name, kCaches);
    const size_t operation = take_part(name, kOperations).value_or(0);
    const size_t result = take_part(name, kResults).value_or(0);
    if (!cache || !name.empty()) {
        return std::nullopt;
    }
    return cache_event(*cache, operation, result);
}

}  // namespace

std::vector<GenericEvent> generic_events() {
    std::vector<GenericEvent> events;
    events.reserve(kRows.size() + kCaches.size() * kOperations.size() * kResults.size());
    for (const KnownEvent& row : kRows) {
        events.push_back({event_of(row, row.name), std::string(row.alias)});
    }
    for (size_t cache = 0; cache < kCaches.size(); cache++) {
        for (size_t operation = 0; operation < kOperations.size(); operation++) {
            events.push_back({cache_event(cache, operation, 0), ""});
            events.push_back({cache_event(cache, operation, 1), ""});
        }
    }
    return events;
}

std::optional<Event> find_generic(std::string_view name) {
    std::string wanted = lower_case(name);
    std::replace(wanted.begin(), wanted.end(), '_', '-');
    for (const KnownEvent& row : kRows) {
        if (wanted == row.name || (!wanted.empty() && wanted == row.alias)) {
            return event_of(row, wanted);
        }
    }
    return find_cache_event(wanted);
}

std::vector<Event> oprofile_classics() {
    std::vector<Event> events;
    for (const Classic& classic : kClassics) {
        Event& event = events.emplace_back(find_generic(classic.generic).value());
        event.name = classic.name;
        event.unit_mask = classic.unit_mask;
    }
    return events;
}

std::optional<Event> find_oprofile_classic(std::string_view name, uint64_t unit_mask) {
    for (const Event& event : oprofile_classics()) {
        if (lower_case(event.name) == lower_case(name) &&
            (unit_mask == 0 || unit_mask == event.unit_mask)) {
            return event;
        }
    }
    return std::nullopt;
}

}  // namespace dcprof::pmu
