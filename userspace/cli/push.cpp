// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof push.

#include <cerrno>
#include <set>
#include <thread>

#include "cli/commands.h"
#include "cli/input.h"
#include "export/formats.h"
#include "fleet/follower.h"
#include "fleet/otlp_sender.h"
#include "fleet/pusher.h"
#include "store/recording_file.h"

namespace dcprof::cli {
namespace {

constexpr Nanoseconds kFirstPause = 500 * kMillisecond;
constexpr Nanoseconds kLongestPause = 30 * kSecond;
/// A server that asks for more is left to a later push.
constexpr Nanoseconds kLongestAskedPause = 300 * kSecond;

struct PushPlan {
    fleet::Address to;
    fleet::StoreOptions store;
    std::vector<std::string> inputs;
    bool is_spool = false;  ///< The one input is the folder of a rotating recorder.
    int recorder = 0;       ///< If not 0, the parent, which signals when there are more files.
    bool is_quiet = false;
    unsigned retries = 3;
};

class PushRun {
public:
    PushRun(const PushPlan& plan, std::shared_ptr<images::ImageCache> images, Notices& notices);
    /// Returns false if any file was refused. A destination that stays out of reach is an Error.
    bool go();

private:
    struct ReadFile {
        std::unique_ptr<analysis::Profile> profile;  ///< Null if there is nothing to push.
        fleet::FileIdentity identity;
    };

    ReadFile read(const std::string& path, const analysis::Profile::Settings& settings);
    void refuse(const std::string& path, std::string_view cause);
    void note_pushed(const std::string& path, uint64_t samples);
    void to_clickhouse();
    void to_otlp();

    const PushPlan& plan_;
    Notices& notices_;
    std::shared_ptr<images::ImageCache> images_;
    std::optional<fleet::Spool> spool_;
    std::vector<std::string> paths_;
    std::set<std::string> settled_;  ///< A retry skips these.
    size_t files_ = 0;
    uint64_t samples_ = 0;
    bool has_refused_ = false;
};

PushRun::PushRun(const PushPlan& plan, std::shared_ptr<images::ImageCache> images, Notices& notices)
    : plan_(plan), notices_(notices), images_(std::move(images)) {
    if (plan.is_spool) {
        paths_ = spool_.emplace(plan.inputs.front()).waiting();
        return;
    }
    for (const InputFile& file : list_inputs(plan.inputs, notices)) {
        paths_.push_back(file.path);
    }
}

void PushRun::refuse(const std::string& path, std::string_view cause) {
    notices_.warning(fmt::format("{} is not pushed: {}", path, cause));
    settled_.insert(path);
    has_refused_ = true;
}

void PushRun::note_pushed(const std::string& path, uint64_t samples) {
    settled_.insert(path);
    ++files_;
    samples_ += samples;
    if (spool_) {
        spool_->mark_pushed(path);
    }
}

PushRun::ReadFile PushRun::read(const std::string& path,
                                const analysis::Profile::Settings& settings) {
    if (settled_.contains(path)) {
        return {};
    }
    const Fd file = open_regular_file(path);
    if (!file) {
        if (!spool_ || errno != ENOENT) {  // Else --keep has taken it, and counted the loss.
            refuse(path, errno == EINVAL ? "it is no regular file" : error_text(errno));
        }
        return {};
    }
    if (store::is_being_written(file.get())) {
        notices_.notice(path + " is still being recorded, and is left for later");
        settled_.insert(path);
        return {};
    }
    ReadFile result{std::make_unique<analysis::Profile>(images_, settings),
                    fleet::identify_file(file)};
    analysis::Profile& profile = *result.profile;
    try {
        read_input({path}, profile, notices_);
        const Session& session = profile.catalog().first_session();
        if (session.wall_clock_offset == 0) {
            fail("it does not tell the time of day");
        }
        if (session.is_flight_recorder) {
            fail("a flight recorder's files overlap, and would count twice; record with --rotate");
        }
    } catch (const Error& error) {
        refuse(path, error.what());
        return {};
    }
    return result;
}

void PushRun::to_clickhouse() {
    fleet::Pusher pusher(plan_.to, plan_.store, *images_, notices_);
    for (const fleet::LostFile& loss : spool_ ? spool_->losses() : std::vector<fleet::LostFile>()) {
        pusher.add(loss, [loss] { fleet::Spool::mark_told(loss); });
    }
    for (const std::string& path : paths_) {
        const ReadFile file = read(path, fleet::Pusher::profile_settings());
        if (!file.profile) {
            continue;
        }
        const uint64_t samples = file.profile->recorded_samples();
        if (!pusher.add(*file.profile, file.identity,
                        [this, &path, samples] { note_pushed(path, samples); })) {
            refuse(path, "it is older than the store's --keep-for");
            if (spool_) {
                spool_->mark_pushed(path);
            }
        }
    }
    pusher.commit();
}

void PushRun::to_otlp() {
    // The protocol has no place for a loss, and the recorder has warned of it.
    for (const fleet::LostFile& loss : spool_ ? spool_->losses() : std::vector<fleet::LostFile>()) {
        fleet::Spool::mark_told(loss);
    }
    fleet::OtlpSender sender(plan_.to);
    for (const std::string& path : paths_) {
        const ReadFile file = read(path, {});
        if (!file.profile) {
            continue;
        }
        file.profile->finish();
        Output request;
        exports::write_otlp(*file.profile, {.measure = exports::Measure::period}, request);
        const fleet::OtlpVerdict verdict =
            file.profile->buckets().empty() ? fleet::OtlpVerdict{} : sender.send(request.text());
        if (verdict.is_taken) {
            note_pushed(path, file.profile->recorded_samples() - file.profile->idle_samples());
            if (!verdict.complaint.empty()) {
                notices_.warning(
                    fmt::format("the receiver says of {}: {}", path, verdict.complaint));
            }
            continue;
        }
        refuse(path, verdict.complaint);
        if (spool_) {
            spool_->mark_pushed(path);
        }
    }
}

bool PushRun::go() {
    Nanoseconds pause = kFirstPause;
    for (unsigned retries = plan_.retries;; --retries) {
        try {
            plan_.to.kind == fleet::Address::Kind::clickhouse ? to_clickhouse() : to_otlp();
            break;
        } catch (const fleet::Unavailable& error) {
            if (retries == 0 || error.wait() > kLongestAskedPause) {
                fail("{}; {} of {} files are left for a later push", error.what(),
                     paths_.size() - settled_.size(), paths_.size());
            }
            // By chance, so that a fleet does not come back all at once.
            const Nanoseconds own = pause / 2 + fleet::random_number() % pause;
            std::this_thread::sleep_for(std::chrono::nanoseconds(std::max(own, error.wait())));
            pause = std::min(2 * pause, kLongestPause);
        }
    }
    if (!plan_.is_quiet) {
        notices_.notice(plan_.inputs.empty()
                            ? plan_.to.url + " is ready"
                            : fmt::format("pushed {} samples in {} file{} to {}", samples_, files_,
                                          files_ == 1 ? "" : "s", plan_.to.url));
    }
    return !has_refused_;
}

uint64_t parse_keep_days(const std::string& text) {
    if (text == "forever") {
        return 0;
    }
    const Nanoseconds duration = parse_duration(text);
    if (duration == 0 || duration % fleet::kDay != 0) {
        fail_usage("give whole days, such as 30d, or forever");
    }
    return duration / fleet::kDay;
}

}  // namespace

int run_push(const Dialect& dialect, const Arguments& arguments, Console& console) {
    PushPlan plan;
    Options options(dialect.program, "Send recordings to a ClickHouse store or an OTLP receiver.",
                    "  dcprof push --to clickhouse://db1/dcprof /var/lib/dcprof\n"
                    "  dcprof push --to clickhouse://db1/dcprof --keep-for 30d\n"
                    "  dcprof push --to otlp+https://collector:4318 dcprof.data\n");
    options.value("--to", "URL", plan.to, fleet::parse_address,
                  "clickhouse[s]://HOST[:PORT]/DATABASE or otlp+http[s]://HOST[:PORT][/PATH]");
    options.value(
        "--keep-for", "DAYS", plan.store.keep_days, parse_keep_days,
        "From now on the store keeps this much, such as 30d, and drops the rest (forever)");
    options.value("--cluster", "NAME", plan.store.cluster,
                  "Make a new store on the shards of this cluster (dcprof, if there is one)");
    options.flag(
        "--spool", plan.is_spool,
        "Note in the folder which files are pushed, and skip those, as record --push does");
    options.value(
        "--follow", "PID", plan.recorder, parse_pid,
        "For record --push: stay beside this parent, and push its folder again at each SIGCONT");
    options.value("--retries", "COUNT", plan.retries, parse_small_count,
                  "How often to try again while the server is down or busy (3)");
    options.flag("-q,--quiet", plan.is_quiet, "Print only warnings and errors");
    options.words("[FILE...]", plan.inputs,
                  "Recordings, or folders of them. With none, it makes the store's tables and "
                  "drops its old days");
    options.parse(arguments);
    if (plan.to.url.empty() || std::ranges::any_of(plan.inputs, fleet::is_url)) {
        fail_usage("name the destination with --to URL, and then files or folders");
    }
    if (plan.to.kind == fleet::Address::Kind::otlp &&
        (plan.inputs.empty() || plan.store.keep_days || !plan.store.cluster.empty())) {
        fail_usage("an OTLP receiver takes files, and neither --keep-for nor --cluster");
    }
    plan.is_spool = plan.is_spool || plan.recorder != 0;
    if (plan.is_spool && plan.inputs.size() != 1) {
        fail_usage("--spool takes one folder");
    }
    plan.store.drops_old_days = plan.inputs.empty() || plan.store.keep_days;

    std::optional<fleet::Follower> follower;
    if (plan.recorder != 0) {
        follower.emplace(plan.recorder, plan.inputs.front());
    }
    const auto images = std::make_shared<images::ImageCache>(images::SearchPaths{}, console);
    bool has_pushed_all = false;
    do {
        has_pushed_all = PushRun(plan, images, console).go();
    } while (follower && follower->wait());
    return has_pushed_all ? 0 : Error::kFailed;
}

}  // namespace dcprof::cli
