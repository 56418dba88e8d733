// SPDX-License-Identifier: GPL-2.0-or-later
// A folder of recordings named by when each was begun: dcprof-20261225T060000.000Z.data. Files
// made from one, such as its pprof, have its name and a further suffix, and go with it.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "store/destination.h"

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
    RotatingFolder(Rotation rotation, Notices& notices)
        : rotation_(std::move(rotation)), notices_(notices) {
        open_next();
    }

    void on_block(const Block& block) override {
        taken_ += block.info.traces;
        losses_ += block.info.lost;
        write([&] { blocks_->on_block(block); });
    }

    void begin() override;
    Nanoseconds rotation_time() const override { return is_file_full() ? 0 : deadline_; }
    void rotate() override;
    void finish() override;
    uint64_t unwritten() const override { return unwritten_; }
    const std::string& path() const override { return rotation_.folder; }

private:
    /// No one file may take the room of all the others.
    bool is_file_full() const {
        return !has_failed_ && rotation_.keep_bytes != 0 &&
               blocks_->bytes_written() >= rotation_.keep_bytes / 4;
    }
    void write(const std::function<void()>& step);
    void open_next();
    void close_file();
    void remove_oldest(uint64_t room);

    Rotation rotation_;
    Notices& notices_;
    Nanoseconds deadline_ = UINT64_MAX;
    Nanoseconds begun_ = 0;
    std::unique_ptr<RecordingFile> file_;  ///< Null if it could not be made.
    std::unique_ptr<BlockFile> blocks_;
    bool is_published_ = false;
    bool has_begun_ = false;   ///< Until then, a failure ends the recording.
    bool has_failed_ = false;  ///< Nothing more is written to this file.
    bool has_warned_of_failure_ = false;
    bool has_warned_of_size_ = false;

    // What this file should have.
    uint64_t taken_ = 0;
    uint64_t losses_ = 0;

    uint64_t losses_to_carry_ = 0;  ///< Those that earlier files should have had.
    uint64_t unwritten_ = 0;
};

void RotatingFolder::write(const std::function<void()>& step) {
    try {
        if (!has_failed_) {
            step();
            file_->check_not_removed();
        }
    } catch (const Error& error) {
        if (!has_begun_) {
            throw;
        }
        has_failed_ = true;
        if (!std::exchange(has_warned_of_failure_, true)) {
            notices_.warning(error.what());
            notices_.notice(
                "recording goes on; until a new file can be written, samples count as lost");
        }
        deadline_ = monotonic_now() + std::min(rotation_.interval, kRetryInterval);
    }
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
    blocks_ = std::make_unique<BlockFile>(file_->fd(), file_->path());
}

void RotatingFolder::begin() {
    const uint64_t carried = std::exchange(losses_to_carry_, 0);
    losses_ += carried;
    write([&] {
        blocks_->count(Counter::lost_unwritten, carried);
        file_->publish();
        is_published_ = true;
        deadline_ = monotonic_now() + rotation_.interval;
        if (std::exchange(has_warned_of_failure_, false)) {
            notices_.notice(
                fmt::format("writing again, to {}; {} samples were lost", file_->path(), carried));
        }
    });
    has_begun_ = true;
}

void RotatingFolder::rotate() {
    close_file();
    has_failed_ = false;
    write([this] { open_next(); });
}

void RotatingFolder::close_file() {
    write([this] { blocks_->finish(); });
    // A file that was removed or truncated has taken with it all that it held.
    struct stat status {};
    const bool has_file = std::exchange(is_published_, false) && !file_->is_removed() &&
                          ::fstat(file_->fd(), &status) == 0 &&
                          static_cast<uint64_t>(status.st_size) >= blocks_->bytes_written();
    const uint64_t missing = std::exchange(taken_, 0) - (has_file ? blocks_->traces_written() : 0);
    unwritten_ += missing;
    losses_to_carry_ +=
        missing + std::exchange(losses_, 0) - (has_file ? blocks_->losses_written() : 0);

    const std::string finished = has_file ? file_->path() : "";
    file_.reset();
    if (has_file && rotation_.on_finished) {
        rotation_.on_finished(finished);
    }
    if (has_file && rotation_.keep_bytes != 0) {
        remove_oldest(blocks_->bytes_written());
    }
}

void RotatingFolder::finish() {
    close_file();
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
            if (rotation_.before_removing) {
                rotation_.before_removing(path);
            }
            ::unlink(path.c_str());
        }
    }
    if (is_held_up && !std::exchange(has_warned_of_size_, true)) {
        notices_.warning(fmt::format("{} outgrows --keep, as its files wait for --exec or --pprof",
                                     rotation_.folder));
    }
}

}  // namespace

std::unique_ptr<Destination> rotating_folder(Rotation rotation, Notices& notices) {
    return std::make_unique<RotatingFolder>(std::move(rotation), notices);
}

}  // namespace dcprof::store
