// SPDX-License-Identifier: GPL-2.0-or-later
// A program that was interrupted may be saving its work, so only the user hurries it.
#include "cli/user_command.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::cli {
namespace {

constexpr int kInterruptionsToGiveUp = 3;
/// timeout(1) and sudo can deliver one request twice: to the process, and to its group.
constexpr Nanoseconds kSameRequestWithin = 200 * kMillisecond;
/// After so long the user is told what is being waited for.
constexpr Nanoseconds kTimeToEnd = 2 * kSecond;

bool ignores_signal(int pid, int signal) {
    const std::string status = read_text_file(fmt::format("/proc/{}/status", pid)).value_or("");
    return std::ranges::any_of(split(status, '\n'), [&](std::string_view line) {
        return line.starts_with("SigIgn:") &&
               (parse_unsigned(trim(line.substr(7)), 16).value_or(0) >> (signal - 1) & 1) != 0;
    });
}

}  // namespace

void UserCommand::interrupt(const process::Signal& signal) {
    const Nanoseconds now = monotonic_now();
    if (interruptions_ != 0 && now - last_interruption_ < kSameRequestWithin) {
        return;
    }
    last_interruption_ = now;
    if (++interruptions_ == 2) {
        send(SIGTERM);
    } else if (interruptions_ == 1 && !signal.from_terminal) {
        // A script starts its background jobs with SIGINT ignored, and the command inherits that.
        const bool is_deaf =
            process::Signals::was_ignored(signal.number) && ignores_signal(pid(), signal.number);
        send(is_deaf ? SIGTERM : signal.number);
    }
}

bool UserCommand::wait_until(Nanoseconds deadline, const std::function<void()>& obey_signals) {
    for (Nanoseconds now = 0; !has_ended() && interruptions_ < kInterruptionsToGiveUp &&
                              (now = monotonic_now()) < deadline;) {
        signals_.wait(static_cast<int>(std::min(deadline - now, kSecond) / kMillisecond) + 1);
        obey_signals();
    }
    return has_ended();
}

int UserCommand::wait(bool time_is_up, const std::function<void()>& obey_signals) {
    if (has_ended()) {
        return status();
    }
    if (time_is_up) {
        send(SIGTERM);
    }
    if (!wait_until(monotonic_now() + kTimeToEnd, obey_signals) && !time_is_up) {
        if (interruptions_ == 1) {
            notices_.notice(fmt::format(
                "waiting for {} (process {}) to end; Ctrl-C again sends it SIGTERM", name_, pid()));
        }
        wait_until(UINT64_MAX, obey_signals);
    }
    if (!has_ended()) {
        notices_.warning(fmt::format(
            "{} (process {}) has not ended on SIGTERM, and is left running", name_, pid()));
    }
    // When its time was up it was asked to end, which is no failure.
    return time_is_up ? 0 : has_ended() ? status() : Error::kFailed;
}

}  // namespace dcprof::cli
