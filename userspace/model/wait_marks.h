// SPDX-License-Identifier: GPL-2.0-or-later
// How a wait's kind and its waker are recorded: as frames on top of the stack that waited. So every
// view, filter and export has them. Recordings store these names.
//
//   off-cpu    main ... futex_wait  [lock NAME]
//   cpu-wait   main ... schedule    [CPU]
//   wake-up    main ... futex_wait  [lock NAME]  [woken by THREAD]  main ... futex_wake
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace dcprof {

constexpr std::string_view kBlockedEvent = "off-cpu";
constexpr std::string_view kRunnableEvent = "cpu-wait";
constexpr std::string_view kWakeUpEvent = "wake-up";

/// The image of the kinds. A lock's symbol starts at the lock's address, or at 0.
constexpr std::string_view kWaitImage = "[wait]";
/// The image of the wakers. A symbol starts at the thread's id, or at 0 for an interrupt.
constexpr std::string_view kWakerImage = "[waker]";

enum class WaitKind : uint8_t { lock, io, sleep, other, cpu };

/// A kind's function is its word in brackets. A lock's name may follow the word.
constexpr std::array<std::string_view, 5> kWaitWords = {"lock", "I/O", "sleep", "other wait",
                                                        "CPU"};
constexpr std::string_view kWakerPrefix = "[woken by ";

}  // namespace dcprof
