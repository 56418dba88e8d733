// SPDX-License-Identifier: GPL-2.0-or-later
// What is done with each finished file of a rotating recorder.
#include "cli/hand_off.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "fleet/spool.h"

namespace dcprof::cli {
namespace {

constexpr size_t kMostWaitingFiles = 1024;
/// How long the recorder's end waits for a store.
constexpr Nanoseconds kLastPushTimeout = 30 * kSecond;

/// The path is passed as an argument, so the shell never reads it as code.
std::vector<std::string> shell_command(const std::string& script, const std::string& path) {
    bool takes_argument = false;
    for (const char* spelling : {"$1", "${1", "$@"}) {
        takes_argument |= script.find(spelling) != std::string::npos;
    }
    return {"/bin/sh", "-c", takes_argument ? script : script + " \"$1\"", "dcprof", path};
}

}  // namespace

void HandOff::add(const std::string& path) {
    Job job{path};
    std::string result = path.starts_with('-') ? "./" + path : path;
    if (!plan_.push_to.empty()) {
        spool_ = result.substr(0, result.rfind('/'));
        is_push_due_ = true;
        advance_push();
    }
    if (plan_.pprof) {
        const std::string recording = std::exchange(result, result + ".pb.gz");
        job.steps.push_back({"writing " + result,
                             {"/proc/self/exe", "export", recording, "--format", "pprof",
                              "--private", "-o", result}});
    }
    if (!plan_.command.empty()) {
        job.steps.push_back({"--exec on " + result, shell_command(plan_.command, result)});
    }
    if (jobs_.size() == kMostWaitingFiles) {
        notices_.warning(
            fmt::format("{} is not handed on, as {} files are waiting", path, jobs_.size()));
    } else if (!job.steps.empty()) {
        jobs_.push_back(std::move(job));
        advance();
    }
}

bool HandOff::is_waiting(const std::string& path) const {
    return std::ranges::find(jobs_, path, &Job::recording) != jobs_.end();
}

void HandOff::before_removing(const std::string& path) {
    if (!plan_.push_to.empty() && fleet::Spool::before_removing(path) > 0 &&
        !std::exchange(has_warned_of_loss_, true)) {
        notices_.warning(
            fmt::format("--keep removes {} before it could be pushed; its samples count as lost, "
                        "as will those of any others",
                        path));
    }
}

/// The push tells of its own failures.
void HandOff::advance_push() {
    if (pusher_ && pusher_->has_ended()) {
        has_warned_of_loss_ = has_warned_of_loss_ && pusher_->status() != 0;
        pusher_.reset();
    }
    if (!is_push_due_ || (pusher_ && is_ending_)) {
        return;
    }
    is_push_due_ = false;
    if (pusher_) {
        pusher_->send(SIGCONT);
        return;
    }
    try {
        const std::string mode = is_ending_ ? "--spool" : fmt::format("--follow={}", ::getpid());
        const std::vector<std::string> command{"/proc/self/exe", "push",        "--quiet", mode,
                                               "--to",           plan_.push_to, spool_};
        pusher_.emplace(command, signals_).release();
    } catch (const Error& error) {
        notices_.warning(error.what());
        pusher_.reset();
    }
}

void HandOff::advance() {
    advance_push();
    while (!jobs_.empty()) {
        if (!running_) {
            try {
                running_.emplace(jobs_.front().steps.front().command, signals_).release();
            } catch (const Error& error) {
                notices_.warning(error.what());
                end_step(false);
            }
        } else if (!running_->has_ended()) {
            return;
        } else {
            if (running_->status() != 0) {
                notices_.warning(fmt::format("{} ended with status {}",
                                             jobs_.front().steps.front().what, running_->status()));
            }
            end_step(running_->status() == 0);
        }
    }
}

void HandOff::end_step(bool worked) {
    running_.reset();
    jobs_.front().steps.pop_front();
    if (!worked || jobs_.front().steps.empty()) {
        jobs_.pop_front();
    }
}

void HandOff::finish() {
    // The push that stays may end without the last file, so one that does not stay follows it.
    is_ending_ = true;
    if (pusher_) {
        is_push_due_ = true;
        pusher_->send(SIGTERM);
    }
    const Nanoseconds deadline = monotonic_now() + kLastPushTimeout;
    for (advance(); !jobs_.empty() || (pusher_ && monotonic_now() < deadline); advance()) {
        signals_.wait(static_cast<int>(kSecond / kMillisecond));
        if (const auto signal = signals_.next(); signal && signal->asks_to_stop()) {
            break;
        }
    }
    if (running_) {
        notices_.warning(fmt::format("{} files were not handed on", jobs_.size()));
        running_->send(SIGTERM);
    }
    if (pusher_) {
        notices_.warning("the last push is cut short; the next one takes the files that are left");
        pusher_->send(SIGKILL);
    }
}

}  // namespace dcprof::cli
