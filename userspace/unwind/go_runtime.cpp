// SPDX-License-Identifier: GPL-2.0-or-later
// Knows by name the assembly functions that write to the stack pointer.
#include "unwind/go_runtime.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace dcprof::unwind::go_runtime {
namespace {

/// They leave the goroutine, which may since have run on, so its frames are no callers.
constexpr auto kNeverReturning =
    std::to_array<std::string_view>({"runtime.mcall", "runtime.morestack"});

/// The goroutine waits for them, and the frame pointer leads back to it.
constexpr auto kReturning = std::to_array<std::string_view>(
    {"runtime.systemstack", "runtime.asmcgocall", "runtime.cgocallback", "runtime.nanotime1",
     "runtime.walltime", "time.now", "runtime.sigfwd", "runtime.callCgoSigaction",
     "runtime.callCgoMmap", "runtime.callCgoMunmap"});

}  // namespace

std::optional<dcprof_unwind_row> row_instead(images::Image& image, uint64_t address) {
    constexpr std::string_view kAssemblySuffix = ".abi0";
    const std::optional<Offset> offset = image.info().offset_of(address);
    const std::optional<Symbol> symbol = offset ? image.symbol_at(*offset) : std::nullopt;
    if (!symbol) {
        return std::nullopt;
    }
    std::string_view name = symbol->name;
    name.remove_suffix(name.ends_with(kAssemblySuffix) ? kAssemblySuffix.size() : 0);
    if (std::ranges::count(kNeverReturning, name) > 0) {
        return dcprof_unwind_row{.rule = DCPROF_RULE_OUTERMOST};
    }
    if (std::ranges::count(kReturning, name) > 0) {
        return dcprof_unwind_row{.rule = DCPROF_RULE_NONE};
    }
    return std::nullopt;
}

}  // namespace dcprof::unwind::go_runtime
