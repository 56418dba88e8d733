// SPDX-License-Identifier: GPL-2.0-or-later
// One run of the recorder: the loop that pumps samples, makes checkpoints and obeys signals.
#include "cli/record_run.h"

#include <unistd.h>

#include "base/error.h"
#include "cli/sampling_options.h"
#include "cli/user_command.h"
#include "process/process_list.h"

namespace dcprof::cli {
namespace {

/// With the fifth of a second that a source may hold back, a kill costs less than a second.
constexpr Nanoseconds kCheckpointInterval = 500 * kMillisecond;

class OnlyWarnings final : public Notices {
public:
    explicit OnlyWarnings(Notices& all) : all_(all) {}
    void warning(std::string_view text) override { all_.warning(text); }

private:
    Notices& all_;
};

class RecordLoop {
public:
    RecordLoop(const RecordPlan& plan, Notices& notices);
    RecordResult go();

private:
    void start(const record::RecorderOptions& sampling);
    bool start_after_delay();
    void begin();
    void sample_until_done();
    void obey_signals();
    void rotate();
    void finish();
    std::string summary() const;

    const RecordPlan& plan_;
    Notices& notices_;
    OnlyWarnings only_warnings_{notices_};
    Notices& chatter_ = plan_.is_quiet ? only_warnings_ : notices_;
    process::Signals signals_;
    HandOff hand_off_;
    std::unique_ptr<UserCommand> command_;
    images::ImageCache images_;
    std::unique_ptr<store::Destination> destination_;
    RecordResult result_;
    std::unique_ptr<record::Recorder> recorder_;
    Nanoseconds time_of_orphans_ = 0;
    bool interrupted_ = false;
    bool timed_out_ = false;
};

RecordLoop::RecordLoop(const RecordPlan& plan, Notices& notices)
    : plan_(plan),
      notices_(notices),
      hand_off_(plan.hand_off, signals_, notices),
      command_(plan.command.empty() ? nullptr
                                    : std::make_unique<UserCommand>(plan.command, signals_, notices,
                                                                    plan.writes_to_stdout)),
      images_(plan.paths, notices),
      destination_(plan.open_destination(hand_off_)) {}

void RecordLoop::start(const record::RecorderOptions& sampling) {
    recorder_ = std::make_unique<record::Recorder>(sampling, images_, *destination_, chatter_);
    recorder_->start();
    if (command_) {
        chatter_.notice("recording " + recorder_->description());
    }
}

/// Attaches to whatever the command has started by then, so that the time before costs nothing.
bool RecordLoop::start_after_delay() {
    const Nanoseconds end = monotonic_now() + plan_.delay;
    for (Nanoseconds now = monotonic_now(); now < end; now = monotonic_now()) {
        signals_.wait(static_cast<int>(std::min(end - now, kSecond) / kMillisecond) + 1);
        obey_signals();
        if (interrupted_ || (command_ && command_->has_ended())) {
            notices_.warning("it ended within the delay, so nothing was recorded");
            return false;
        }
    }
    record::RecorderOptions sampling = plan_.sampling;
    if (plan_.sample_command) {
        sampling.request.target = {Target::Kind::processes, process::children_of(::getpid())};
        std::ranges::sort(sampling.request.target.ids);
    }
    start(sampling);
    return true;
}

RecordResult RecordLoop::go() {
    record::RecorderOptions sampling = plan_.sampling;
    if (plan_.sample_command) {
        process::adopt_orphans();
        sampling.request.target = {Target::Kind::command, {command_->pid()}};
        sampling.time_of_children = [this] { return command_->cpu_time() + time_of_orphans_; };
    }
    if (plan_.delay == 0) {
        start(sampling);
    }
    if (command_) {
        command_->release();
    }
    bool failed = false;
    try {
        if (recorder_ || start_after_delay()) {
            begin();
            sample_until_done();
            finish();
        }
    } catch (const Error& error) {
        // The command is the user's work, and is not to suffer from a full disk.
        notices_.notice(error.what());
        failed = true;
    }
    recorder_.reset();
    const int status =
        command_ ? command_->wait(timed_out_ && !interrupted_, [this] { obey_signals(); }) : 0;
    hand_off_.finish();
    result_.exit_status = failed ? Error::kFailed : status;
    return result_;
}

void RecordLoop::begin() {
    recorder_->flush();
    destination_->begin();
    // Scripts wait for this line, and then expect the file.
    if (!command_) {
        chatter_.notice("recording " + recorder_->description() +
                        (plan_.duration == 0 ? "; Ctrl-C ends it" : ""));
    }
}

void RecordLoop::sample_until_done() {
    const Target& target = plan_.sampling.request.target;
    Nanoseconds now = monotonic_now();
    const Nanoseconds end = plan_.duration != 0 ? now + plan_.duration : UINT64_MAX;
    Nanoseconds checkpoint = now + kCheckpointInterval;
    for (;;) {
        const Nanoseconds wake = std::min({end, checkpoint, destination_->rotation_time()});
        recorder_->pump(wake > now ? wake - now : 0, signals_.fd());
        obey_signals();
        now = monotonic_now();
        timed_out_ = now >= end;
        if (interrupted_ || timed_out_ || (command_ && command_->has_ended())) {
            return;
        }
        if (now >= destination_->rotation_time()) {
            rotate();
        }
        if (now >= checkpoint) {
            if (process::has_ended(target)) {
                return;
            }
            checkpoint = now + kCheckpointInterval;
            recorder_->flush();
        }
    }
}

void RecordLoop::obey_signals() {
    while (const auto signal = signals_.next()) {
        if (signal->asks_to_stop()) {
            interrupted_ = true;
            destination_->hurry();
            if (command_) {
                command_->interrupt(*signal);
            }
        } else if (signal->number == SIGCHLD) {
            hand_off_.advance();
            const bool command_runs = command_ && !command_->has_ended();
            time_of_orphans_ += process::bury_orphans(
                {command_runs ? command_->pid() : 0, hand_off_.pid(), hand_off_.pusher_pid()});
        } else if (recorder_) {
            recorder_->pump(0, signals_.fd());
            recorder_->flush();
            if (const std::string done = destination_->snapshot(); !done.empty()) {
                notices_.notice(done);
            }
        }
    }
}

void RecordLoop::rotate() {
    recorder_->end_chunk();
    destination_->rotate();
    recorder_->flush();
    destination_->begin();
}

void RecordLoop::finish() {
    recorder_->stop();
    destination_->finish();
    const store::Log& log = recorder_->collector().log();
    result_.samples = log.traces() - destination_->unwritten();
    result_.lost = log.lost() + destination_->unwritten();
    if (plan_.is_quiet && result_.lost != 0) {
        notices_.warning(summary());
    }
    chatter_.notice(summary());
    result_.is_complete = true;
}

std::string RecordLoop::summary() const {
    const collect::Collector& collector = recorder_->collector();
    const store::Log& log = collector.log();
    std::string text = fmt::format(
        "{} samples, {}, in {}", result_.samples,
        describe_lost(result_.lost, log.total(Counter::losses_of_anyone)), destination_->path());
    if (const Nanoseconds used = log.total(Counter::cpu_time_used_ns); used != 0) {
        text += "; CPU time " + format_duration(used) + " used";
        if (log.events().front().counts_nanoseconds()) {
            text += ", " + format_duration(collector.first_event_period()) + " sampled";
        }
    }
    return text;
}

}  // namespace

RecordResult record(const RecordPlan& plan, Notices& notices) {
    return RecordLoop(plan, notices).go();
}

}  // namespace dcprof::cli
