// SPDX-License-Identifier: GPL-2.0-or-later
// One run of the recorder: the loop that pumps samples, makes checkpoints and obeys signals.
#include "cli/record_run.h"

#include "base/error.h"
#include "cli/sampling_options.h"
#include "cli/user_command.h"
#include "process/process_list.h"

namespace dcprof::cli {
namespace {

/// With the fifth of a second that a source may hold back, a kill costs less than a second.
constexpr Nanoseconds kCheckpointInterval = 500 * kMillisecond;

/// Sums up what passes, across catalogs, for the closing line.
class Totals final : public SampleSink {
public:
    Totals(const Catalog& catalog, SampleSink& next) : catalog_(catalog), next_(next) {}

    void on_samples(std::span<const Sample> batch) override {
        uint64_t from_groups = 0;
        uint64_t period = 0;
        for (const Sample& sample : batch) {
            from_groups += sample.from_group ? 1 : 0;
            if (sample.event == EventId{}) {
                if (sample.task != task_) {
                    task_ = sample.task;
                    is_idle_ = catalog_[task_].is_idle();
                }
                period += is_idle_ ? 0 : sample.period;
            }
        }
        samples += batch.size() - from_groups;
        first_event_period += period;
        next_.on_samples(batch);
    }
    void on_aux(const AuxData& data) override { next_.on_aux(data); }

    /// A new catalog may start out with counts of the old one, so they are taken off again.
    void add_catalog(int64_t sign) {
        lost += static_cast<uint64_t>(sign) * catalog_.lost();
        lost_of_anyone += static_cast<uint64_t>(sign) * catalog_.total(Counter::losses_of_anyone);
        task_ = kNoTask;
        is_idle_ = false;
        cpu_time_used += static_cast<uint64_t>(sign) * catalog_.total(Counter::cpu_time_used_ns);
    }

    uint64_t samples = 0;
    uint64_t first_event_period = 0;
    uint64_t lost = 0;
    uint64_t lost_of_anyone = 0;
    Nanoseconds cpu_time_used = 0;

private:
    const Catalog& catalog_;
    SampleSink& next_;
    TaskId task_ = kNoTask;
    bool is_idle_ = false;
};

class Run {
public:
    Run(const RecordPlan& plan, Notices& notices);
    RecordResult go();

private:
    void begin();
    void sample_until_done();
    void obey_signals();
    void rotate();
    void finish();
    std::string summary() const;

    const RecordPlan& plan_;
    Notices& notices_;
    process::Signals signals_;
    HandOff hand_off_;
    std::unique_ptr<UserCommand> command_;
    binary::ImageCache images_;
    Catalog catalog_;
    std::unique_ptr<store::Destination> destination_;
    Totals totals_;
    std::unique_ptr<collect::Recorder> recorder_;
    Nanoseconds time_of_orphans_ = 0;
    bool interrupted_ = false;
    bool timed_out_ = false;
};

Run::Run(const RecordPlan& plan, Notices& notices)
    : plan_(plan),
      notices_(notices),
      hand_off_(plan.hand_off, signals_, notices),
      command_(plan.command.empty() ? nullptr
                                    : std::make_unique<UserCommand>(plan.command, signals_, notices,
                                                                    plan.writes_to_stdout)),
      images_(plan.paths, notices),
      destination_(plan.open_destination(catalog_, hand_off_)),
      totals_(catalog_, *destination_) {
    collect::RecorderOptions sampling = plan.sampling;
    if (plan.sample_command) {
        process::adopt_orphans();
        sampling.request.target = {Target::Kind::command, {command_->pid()}};
        sampling.time_of_children = [this] { return command_->cpu_time() + time_of_orphans_; };
    }
    recorder_ = std::make_unique<collect::Recorder>(sampling, images_, catalog_, totals_, notices);
}

RecordResult Run::go() {
    recorder_->start();
    if (command_) {
        notices_.notice("recording " + recorder_->description());
        command_->release();
    }
    bool failed = false;
    try {
        begin();
        sample_until_done();
        finish();
    } catch (const Error& error) {
        // The command is the user's work, and is not to suffer from a full disk.
        notices_.notice(error.what());
        failed = true;
    }
    recorder_.reset();
    const int status =
        command_ ? command_->wait(timed_out_ && !interrupted_, [this] { obey_signals(); }) : 0;
    hand_off_.finish();
    return {failed ? Error::kFailed : status, totals_.samples, totals_.lost};
}

void Run::begin() {
    destination_->begin();
    // Scripts wait for this line, and then expect the file.
    if (!command_) {
        notices_.notice("recording " + recorder_->description() +
                        (plan_.duration == 0 ? "; Ctrl-C ends it" : ""));
    }
}

void Run::sample_until_done() {
    const Target& target = plan_.sampling.request.target;
    Nanoseconds now = monotonic_now();
    const Nanoseconds end = plan_.duration != 0 ? now + plan_.duration : UINT64_MAX;
    Nanoseconds checkpoint = now + kCheckpointInterval;
    for (;;) {
        const Nanoseconds wake = std::min({end, checkpoint, destination_->segment_deadline()});
        recorder_->pump(wake > now ? wake - now : 0, signals_.fd());
        obey_signals();
        now = monotonic_now();
        timed_out_ = now >= end;
        if (interrupted_ || timed_out_ || (command_ && command_->has_ended())) {
            return;
        }
        if (now >= destination_->segment_deadline() || recorder_->is_catalog_large()) {
            rotate();
        }
        if (now >= checkpoint) {
            if (process::has_ended(target)) {
                return;
            }
            checkpoint = now + kCheckpointInterval;
            recorder_->settle();
            destination_->checkpoint();
        }
    }
}

void Run::obey_signals() {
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
            time_of_orphans_ +=
                process::bury_orphans({command_runs ? command_->pid() : 0, hand_off_.pid()});
        } else if (recorder_) {
            recorder_->pump(0, signals_.fd());
            recorder_->settle();
            if (const std::string done = destination_->snapshot(); !done.empty()) {
                notices_.notice(done);
            }
        }
    }
}

void Run::rotate() {
    recorder_->renew(
        [this] {
            totals_.add_catalog(1);
            destination_->end_segment();
        },
        [this](CatalogCopier& copier) {
            destination_->begin_segment(copier);
            totals_.add_catalog(-1);
        });
}

void Run::finish() {
    recorder_->stop();
    totals_.add_catalog(1);
    destination_->finish();
    totals_.samples -= destination_->unwritten();
    totals_.lost += destination_->unwritten();
    notices_.notice(summary());
}

std::string Run::summary() const {
    std::string text =
        fmt::format("{} samples, {}, in {}", totals_.samples,
                    describe_lost(totals_.lost, totals_.lost_of_anyone), destination_->path());
    if (totals_.cpu_time_used != 0) {
        text += "; CPU time " + format_duration(totals_.cpu_time_used) + " used";
        if (catalog_[EventId{}].counts_nanoseconds) {
            text += ", " + format_duration(totals_.first_event_period) + " sampled";
        }
    }
    return text;
}

}  // namespace

RecordResult record(const RecordPlan& plan, Notices& notices) {
    return Run(plan, notices).go();
}

}  // namespace dcprof::cli
