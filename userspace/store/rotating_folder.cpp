// SPDX-License-Identifier: GPL-2.0-or-later
// A folder of recordings named by when each was begun: dcprof-20261225T060000.000Z.data. Files
// made from one, such as its pprof, have its name and a further suffix, and go with it.
#include "store/rotating_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "store/writer.h"

namespace dcprof::store {
namespace {

constexpr std::string_view kExampleName = "dcprof-20261225T060000.000Z.data";
/// How soon a new file is tried after one has failed.
constexpr Nanoseconds kRetryInterval = kSecond;

std::string name_for(Nanoseconds time) {
    const auto seconds = static_cast<time_t>(time / kSecond);
    tm date{};
    ::gmtime_r(&seconds, &date);
    return fmt::format("dcprof-{:04}{:02}{:02}T{:02}{:02}{:02}.{:03}Z.data", date.tm_year + 1900,
                       date.tm_mon + 1, date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec,
                       time % kSecond / kMillisecond);
}

/// Nothing unless `name` starts with the name of a rotated recording.
std::optional<Nanoseconds> time_of(const std::string& name) {
    tm date{};
    const char* rest = ::strptime(name.c_str(), "dcprof-%4Y%2m%2dT%2H%2M%2S.", &date);
    const auto milliseconds =
        rest != nullptr ? parse_unsigned(std::string_view(rest).substr(0, 3)) : std::nullopt;
    if (!milliseconds) {
        return std::nullopt;
    }
    const Nanoseconds time =
        static_cast<uint64_t>(::timegm(&date)) * kSecond + *milliseconds * kMillisecond;
    return name.starts_with(name_for(time)) ? std::optional(time) : std::nullopt;
}

class RotatingFolder final : public Destination {
public:
    RotatingFolder(const Catalog& catalog, Rotation rotation, Notices& notices)
        : catalog_(catalog), rotation_(std::move(rotation)), notices_(notices) {
        open_next();
    }

    void on_samples(std::span<const Sample> samples) override {
        taken_ += std::ranges::count(samples, false, &Sample::from_group);
        with_writer([&] { writer_->on_samples(samples); });
    }
    void on_aux(const AuxData& data) override {
        with_writer([&] { writer_->on_aux(data); });
    }

    void begin() override;
    void checkpoint() override {
        with_writer([&] { flush(); });
    }
    Nanoseconds segment_deadline() const override { return is_file_full() ? 0 : deadline_; }
    void end_segment() override;
    void begin_segment(CatalogCopier& copier) override;
    void finish() override;
    uint64_t unwritten() const override { return unwritten_; }
    const std::string& path() const override { return rotation_.folder; }

private:
    /// No one file may take the room of all the others.
    uint64_t largest_file() const { return rotation_.keep_bytes / 4; }
    bool is_file_full() const {
        return !has_failed_ && rotation_.keep_bytes != 0 &&
               writer_->bytes_written() >= largest_file();
    }
    void with_writer(const std::function<void()>& write);
    void give_up_file(const Error& error);
    void flush();
    void open_next();
    void remove_oldest(uint64_t room);

    const Catalog& catalog_;
    Rotation rotation_;
    Notices& notices_;
    Nanoseconds deadline_ = UINT64_MAX;
    Nanoseconds begun_ = 0;
    std::unique_ptr<RecordingFile> file_;  ///< Null if this segment has none.
    std::unique_ptr<Writer> writer_;
    bool has_failed_ = false;  ///< Nothing more is written in this segment.
    bool has_warned_of_size_ = false;

    uint64_t taken_ = 0;              ///< The samples of this segment.
    uint64_t losses_in_file_ = 0;     ///< Those of the catalog's losses that the file has.
    uint64_t losses_carried_in_ = 0;  ///< Those of earlier segments that the file has.
    uint64_t losses_to_carry_ = 0;    ///< Those that no file has yet.
    uint64_t unwritten_ = 0;
};

void RotatingFolder::with_writer(const std::function<void()>& write) {
    try {
        if (!has_failed_) {
            write();
        }
    } catch (const Error& error) {
        give_up_file(error);
    }
}

void RotatingFolder::give_up_file(const Error& error) {
    if (!std::exchange(has_failed_, true)) {
        notices_.warning(error.what());
        notices_.notice(
            "recording goes on; until a new file can be written, samples count as lost");
    }
    deadline_ = monotonic_now() + std::min(rotation_.interval, kRetryInterval);
}

void RotatingFolder::flush() {
    writer_->flush();
    file_->check_not_removed();
    losses_in_file_ = catalog_.lost();
}

void RotatingFolder::open_next() {
    if (!make_folders(rotation_.folder, S_IRWXU)) {
        fail("cannot make the folder {}: {}; choose another place with -o", rotation_.folder,
             error_text(errno));
    }
    const auto path = [&] { return rotation_.folder + "/" + name_for(begun_); };
    for (begun_ = wall_clock_now(); ::access(path().c_str(), F_OK) == 0;) {
        begun_ += kMillisecond;
    }
    file_ = std::make_unique<RecordingFile>(path());
    writer_ = std::make_unique<Writer>(catalog_, file_->fd(), file_->path());
    writer_->count_unwritten(losses_to_carry_);
}

void RotatingFolder::begin() {
    flush();
    file_->publish();
    losses_carried_in_ = std::exchange(losses_to_carry_, 0);
    deadline_ = monotonic_now() + rotation_.interval;
}

void RotatingFolder::begin_segment(CatalogCopier& /*copier*/) {
    try {
        open_next();
        begin();
        if (std::exchange(has_failed_, false)) {
            notices_.notice(fmt::format("writing again, to {}; {} samples were lost", file_->path(),
                                        losses_carried_in_));
        }
    } catch (const Error& error) {
        file_.reset();
        give_up_file(error);
    }
}

void RotatingFolder::end_segment() {
    with_writer([&] {
        writer_->finish();
        file_->check_not_removed();
        losses_in_file_ = catalog_.lost();
    });
    // A file that was removed or truncated has taken with it all that it held.
    struct stat status {};
    const bool has_file = file_ && !file_->is_removed() && ::fstat(file_->fd(), &status) == 0 &&
                          static_cast<uint64_t>(status.st_size) >= writer_->bytes_written();
    const uint64_t missing = taken_ - (has_file ? writer_->samples_written() : 0);
    unwritten_ += missing;
    losses_to_carry_ += missing + catalog_.lost() - (has_file ? losses_in_file_ : 0) +
                        (has_file ? 0 : losses_carried_in_);
    taken_ = losses_in_file_ = losses_carried_in_ = 0;

    const std::string finished = has_file ? file_->path() : "";
    file_.reset();
    if (has_file && rotation_.on_finished) {
        rotation_.on_finished(finished);
    }
    if (has_file && rotation_.keep_bytes != 0) {
        remove_oldest(writer_->bytes_written());
    }
}

void RotatingFolder::finish() {
    end_segment();
    if (has_failed_) {
        fail("the last {} samples could not be written to {}", losses_to_carry_, rotation_.folder);
    }
}

/// Leaves `room` for the next file.
void RotatingFolder::remove_oldest(uint64_t room) {
    // A file that is dated in the future is from before the clock was set back, and so the oldest.
    const Nanoseconds now = std::max(wall_clock_now(), begun_);
    std::vector<std::string> names = list_folder(rotation_.folder);
    std::erase_if(names, [](const std::string& name) { return !time_of(name); });
    std::stable_partition(names.begin(), names.end(),
                          [&](const std::string& name) { return time_of(name) > now; });

    uint64_t total = room;
    bool is_held_up = false;
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
        const std::string path = rotation_.folder + "/" + *name;
        struct stat status {};
        if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
            continue;
        }
        total += static_cast<uint64_t>(status.st_size);
        if (total <= rotation_.keep_bytes || name->starts_with(name_for(begun_))) {
            continue;
        }
        const std::string recording = rotation_.folder + "/" + name->substr(0, kExampleName.size());
        if (rotation_.is_waiting && rotation_.is_waiting(recording)) {
            is_held_up = true;
        } else if (!is_being_written(open_regular_file(path).get())) {
            ::unlink(path.c_str());
        }
    }
    if (is_held_up && !std::exchange(has_warned_of_size_, true)) {
        notices_.warning(fmt::format("{} outgrows --keep, as its files wait for --exec or --pprof",
                                     rotation_.folder));
    }
}

}  // namespace

std::unique_ptr<Destination> rotating_folder(const Catalog& catalog, Rotation rotation,
                                             Notices& notices) {
    return std::make_unique<RotatingFolder>(catalog, std::move(rotation), notices);
}

}  // namespace dcprof::store
