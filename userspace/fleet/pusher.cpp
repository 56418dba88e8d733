// SPDX-License-Identifier: GPL-2.0-or-later
// From a profile's buckets to rows. Lines are looked up only for frames that the store lacks.
#include "fleet/pusher.h"

#include <map>

#include "analysis/idle.h"
#include "images/file_finder.h"
#include "model/portable_catalog.h"

namespace dcprof::fleet {
namespace {

constexpr Nanoseconds kPushTimeout = 60 * kSecond;
/// More files are added to a request until it is this large.
constexpr size_t kFullRequest = 32 * kMiB;

/// What most of its samples weigh, so that the rest of a sum's period is mostly 0.
uint64_t usual_period(const Event& event) {
    return event.frequency != 0 && event.counts_nanoseconds() ? kSecond / event.frequency
                                                              : event.period;
}

TimeRange unix_times_of(const analysis::Timeline::Part& part) {
    return {part.begin + part.offset, part.end + part.offset};
}

}  // namespace

/// Writes the rows of one file.
class Pusher::FileRows {
public:
    FileRows(Pusher& pusher, analysis::Profile& profile, SentSet& sent)
        : pusher_(pusher),
          sent_(sent),
          profile_(profile),
          catalog_(profile.catalog()),
          portable_(catalog_),
          idle_(catalog_, profile.functions()),
          defined_stacks_(catalog_.stacks().size()),
          defined_frames_(catalog_.locations().size()) {}

    void write(FileIdentity file, TimeRange times);

private:
    struct Owner {
        uint64_t source = 0;
        uint64_t task = 0;
    };

    uint64_t define_image(ImageId id);
    uint64_t define_frame(LocationId id);
    uint64_t define_stack(StackId id);
    uint64_t define_source(const analysis::Bucket& bucket);
    uint64_t define_task(const analysis::Bucket& bucket, Idleness idleness);
    void add_source_lines(const Location& location, Offset start, FrameRow& row);
    PushDetails describe_file() const;

    Pusher& pusher_;
    SentSet& sent_;
    analysis::Profile& profile_;
    const Catalog& catalog_;
    PortableCatalog portable_;
    analysis::IdleSamples idle_;
    std::vector<bool> defined_stacks_;
    std::vector<bool> defined_frames_;
};

uint64_t Pusher::FileRows::define_image(ImageId id) {
    const uint64_t hash = portable_.hash(id);
    if (id != kNoImage && sent_.add(hash)) {
        const ImageInfo image = portable_.image(id);
        pusher_.rows_.images(pusher_.day_, hash, image.path, image.build_id, pack_details(image));
    }
    return hash;
}

void Pusher::FileRows::add_source_lines(const Location& location, Offset start, FrameRow& row) {
    analysis::Functions& functions = profile_.functions();
    for (images::SourceFrame& frame : functions.source_at(location.image, location.offset)) {
        row.inlined.push_back(std::move(frame.function));
        row.files.push_back(std::move(frame.file));
        row.lines.push_back(frame.line);
        row.namesakes.push_back(frame.namesake);
    }
    if (row.has_symbol != 0 && !row.lines.empty()) {
        if (const auto first = functions.source_at(location.image, start); !first.empty()) {
            row.first_file = first.back().file;
            row.first_line = first.back().line;
        }
    }
}

uint64_t Pusher::FileRows::define_frame(LocationId id) {
    const uint64_t hash = portable_.hash(id);
    if (defined_frames_[index_of(id)] || !sent_.add(hash)) {
        defined_frames_[index_of(id)] = true;
        return hash;
    }
    const Location& location = catalog_[id];
    FrameRow row{.hash = hash,
                 .image = define_image(location.image),
                 .has_symbol = location.symbol != kNoSymbol,
                 .symbol = catalog_[location.symbol]};
    if (row.symbol.name.empty()) {
        // A debug file may name what the recorder could not.
        const analysis::Function& found = profile_.functions()[profile_.functions().at(id)];
        if (found.size != 0) {
            row.has_symbol = 1;
            row.symbol = {found.linkage_name, found.start, found.size};
        }
    }
    add_source_lines(location, row.symbol.start, row);
    row.known = static_cast<uint32_t>(row.lines.size()) + (row.symbol.name.empty() ? 0 : 1);
    row.offset = portable_.move(location.image, location.offset,
                                row.has_symbol != 0 ? &row.symbol : nullptr);
    pusher_.rows_.frames(pusher_.day_);
    row.through(pusher_.rows_.frames);
    return hash;
}

uint64_t Pusher::FileRows::define_stack(StackId id) {
    const uint64_t hash = portable_.hash(id);
    if (id != kEmptyStack && !defined_stacks_[index_of(id)] && sent_.add(hash)) {
        std::vector<uint64_t> frames;
        for (StackId at = id; at != kEmptyStack; at = catalog_[at].caller) {
            frames.push_back(define_frame(catalog_[at].location));
        }
        std::ranges::reverse(frames);
        pusher_.rows_.stacks(pusher_.day_, hash, frames);
    }
    defined_stacks_[index_of(id)] = true;
    return hash;
}

uint64_t Pusher::FileRows::define_source(const analysis::Bucket& bucket) {
    using Part = analysis::Timeline::Part;
    const Part& part = *std::ranges::find(profile_.timeline().parts(), bucket.run, &Part::run);
    const Session& session = catalog_.sessions()[part.session.value_or(0)];
    const uint64_t run =
        ContentHash(session.host, session.start_time != 0 ? session.start_time : part.begin)
            .value();
    const Task& task = catalog_[bucket.task];
    ContentHash hash(kSources.name, run, task.cgroup);
    std::vector<std::string> keys;
    std::vector<std::string> values;
    for (const Label& label : catalog_[task.labels].all) {
        hash.add(keys.emplace_back(label.key));
        hash.add(values.emplace_back(label.value));
    }
    if (sent_.add(hash.value())) {
        pusher_.rows_.sources(pusher_.day_, hash.value(), run, task.cgroup, keys, values);
    }
    return hash.value();
}

uint64_t Pusher::FileRows::define_task(const analysis::Bucket& bucket, Idleness idleness) {
    const Task& task = catalog_[bucket.task];
    const Event& event = catalog_[bucket.event];
    const std::string details = pack_details(event);
    const uint64_t program = define_image(task.executable);
    const auto end = static_cast<uint8_t>(bucket.end);
    const uint64_t hash =
        ContentHash(kTasks.name, task.name, program, details, end, bucket.from_group, idleness)
            .value();
    if (sent_.add(hash)) {
        pusher_.rows_.tasks(pusher_.day_, hash, task.name, program, event.name, usual_period(event),
                            end, bucket.from_group, idleness, details);
    }
    return hash;
}

PushDetails Pusher::FileRows::describe_file() const {
    PushDetails details{.session = catalog_.first_session(),
                        .events = {catalog_.events().begin(), catalog_.events().end()},
                        .tallies = catalog_.tallies(),
                        .notes = catalog_.notes(),
                        .records = profile_.recorded_samples()};
    details.session.command_line.clear();
    details.has_runtimes = std::ranges::any_of(catalog_.images(), [](const ImageInfo& image) {
        return image.kind == ImageKind::interpreted || image.kind == ImageKind::anonymous;
    });
    details.totals.resize(PushDetails::kTotalsOfEvent * details.events.size());
    for (const analysis::Timeline::Part& part : profile_.timeline().parts()) {
        details.covered.push_back(unix_times_of(part).begin);
        details.covered.push_back(unix_times_of(part).end);
    }
    return details;
}

void Pusher::FileRows::write(FileIdentity file, TimeRange times) {
    // No push is 0, which is that of a lost file.
    const uint64_t push = std::max<uint64_t>(random_number() >> kIntervalBits, 1);
    PushDetails details = describe_file();
    std::map<std::tuple<TaskId, uint32_t, EventId, StackEnd, bool, Idleness>, Owner> owners;
    uint64_t samples = 0;
    for (const analysis::Bucket& bucket : profile_.buckets()) {
        const Idleness idleness = !catalog_[bucket.task].is_idle() ? Idleness::busy
                                  : idle_.contain(bucket.event, bucket.task, bucket.stack)
                                      ? Idleness::idle
                                      : Idleness::interrupt_of_idle;
        const auto [owner, is_new] = owners.try_emplace(
            {bucket.task, bucket.run, bucket.event, bucket.end, bucket.from_group, idleness});
        if (is_new) {
            owner->second = {define_source(bucket), define_task(bucket, idleness)};
        }
        const analysis::Weight& weight = bucket.weight;
        const Stack& stack = catalog_[bucket.stack];
        pusher_.rows_.sums(pusher_.day_, static_cast<uint32_t>(bucket.step / kIntervalsInHour),
                           owner->second.source, owner->second.task, define_stack(stack.caller),
                           define_frame(stack.location),
                           push << kIntervalBits | bucket.step % kIntervalsInHour,
                           static_cast<uint32_t>(weight.samples),
                           weight.period - weight.samples * usual_period(catalog_[bucket.event]));
        const size_t total = PushDetails::kTotalsOfEvent * index_of(bucket.event) +
                             (idleness == Idleness::idle ? 2 : 0);
        details.totals[total] += weight.period;
        details.totals[total + 1] += weight.samples;
        samples += weight.samples;
        // A query for the sum's interval must find this file.
        times =
            times.joined({bucket.step * kInterval + kInterval - 1, bucket.step * kInterval + 1});
    }
    pusher_.rows_.pushes(pusher_.day_, file.id, push, file.size, wall_clock_now(), times.begin,
                         times.end, samples,
                         details.through([](const auto&... all) { return pack_details(all...); }));
}

Pusher::Pusher(const Address& address, const StoreOptions& options, images::ImageCache& images,
               Notices& notices)
    : store_(address, kPushTimeout),
      settings_(prepare_store(store_, options.cluster)),
      images_(images),
      notices_(notices) {
    if (options.keep_days && *options.keep_days != settings_.keep_days) {
        set_keep_days(store_, *options.keep_days);
        settings_ = read_settings(store_);
    }
    if (options.drops_old_days) {
        drop_old_days(store_, settings_);
        has_dropped_ = true;
    }
}

analysis::Profile::Settings Pusher::profile_settings() {
    return {.demangling = binary::Demangling::none,
            .by_run = true,
            .step = kInterval,
            .by_thread = false};
}

void Pusher::turn_to(Day day) {
    const size_t size =
        rows_.sums.bytes().size() + rows_.stacks.bytes().size() + rows_.frames.bytes().size();
    if (sent_ && day == day_ && size < kFullRequest) {
        return;
    }
    commit();
    day_ = day;
    const SentSet& sent = sent_.emplace(images_.finder().store(), settings_.identity, day);
    if (sent.was_empty() && !std::exchange(has_dropped_, true)) {
        try {
            drop_old_days(store_, settings_);
        } catch (const Error& error) {
            // An agent that may only insert leaves this to another user.
            const auto* refusal = dynamic_cast<const Refusal*>(&error);
            if (refusal == nullptr || refusal->kind() != Refusal::Kind::no_right) {
                notices_.warning(fmt::format("old days were not removed: {}", error.what()));
            }
        }
    }
}

bool Pusher::add(analysis::Profile& profile, FileIdentity file, OnStored on_stored) {
    profile.begin_input();  // Ends the last part.
    TimeRange times{UINT64_MAX, 0};
    for (const analysis::Timeline::Part& part : profile.timeline().parts()) {
        times = times.joined(unix_times_of(part));
    }
    if (day_of(times.end) < settings_.first_day()) {
        return false;
    }
    turn_to(day_of(times.end));
    FileRows(*this, profile, sent_.value()).write(file, times);
    waiting_.push_back(std::move(on_stored));
    return true;
}

/// With a size of 0, it gives way to a push of the file that did arrive.
void Pusher::add(const LostFile& loss, OnStored on_stored) {
    PushDetails details{.tallies = {{.counter = Counter::lost_unwritten, .amount = loss.samples}}};
    constexpr uint64_t kNone = 0;
    rows_.pushes(day_of(loss.times.end), loss.id, kNone, kNone, wall_clock_now(), loss.times.begin,
                 loss.times.end, kNone,
                 details.through([](const auto&... all) { return pack_details(all...); }));
    waiting_.push_back(std::move(on_stored));
}

void Pusher::commit() {
    const auto send = [this](const TableSchema& table, RowsOut& rows) {
        store_.insert(table.name, table.names(true), rows);
        rows.clear();
    };
    send(kImages, rows_.images);
    send(kFrames, rows_.frames);
    send(kStacks, rows_.stacks);
    send(kTasks, rows_.tasks);
    send(kSources, rows_.sources);
    if (sent_) {
        sent_->save();
        sent_.reset();
    }
    send(kSums, rows_.sums);
    send(kPushes, rows_.pushes);
    for (const OnStored& on_stored : std::exchange(waiting_, {})) {
        on_stored();
    }
}

}  // namespace dcprof::fleet
