// SPDX-License-Identifier: GPL-2.0-or-later
// A folder of recordings named by when each was begun: dcprof-20261225T060000.000Z.data. Files
// made from one, such as its pprof, have its name and a further suffix, and go with it.
#include "store/rotating_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "store/writer.h"

namespace dcprof::store {
namespace {

constexpr std::string_view kExampleName = "dcprof-20261225T060000.000Z.data";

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
    RotatingFolder(const Catalog& catalog, Rotation rotation)
        : catalog_(catalog), rotation_(std::move(rotation)) {
        if (!make_folders(rotation_.folder, S_IRWXU)) {
            fail("cannot make the folder {}: {}; choose another place with -o", rotation_.folder,
                 error_text(errno));
        }
        open_next();
    }

    void on_samples(std::span<const Sample> samples) override { writer_->on_samples(samples); }
    void on_aux(const AuxData& data) override { writer_->on_aux(data); }

    void begin() override {
        writer_->flush();
        file_->publish();
        deadline_ = monotonic_now() + rotation_.interval;
    }
    void checkpoint() override { writer_->flush(); }
    Nanoseconds segment_deadline() const override { return is_file_full() ? 0 : deadline_; }
    void end_segment() override;
    void begin_segment(CatalogCopier& /*copier*/) override {
        open_next();
        begin();
    }
    void finish() override { end_segment(); }
    const std::string& path() const override { return rotation_.folder; }

private:
    /// No one file may take the room of all the others.
    uint64_t largest_file() const { return rotation_.keep_bytes / 4; }
    bool is_file_full() const {
        return rotation_.keep_bytes != 0 && writer_->bytes_written() >= largest_file();
    }
    void open_next();
    void remove_oldest(const std::string& newest) const;

    const Catalog& catalog_;
    Rotation rotation_;
    Nanoseconds deadline_ = UINT64_MAX;
    Nanoseconds begun_ = 0;
    std::unique_ptr<RecordingFile> file_;
    std::unique_ptr<Writer> writer_;
};

void RotatingFolder::open_next() {
    begun_ = std::max(wall_clock_now(), begun_ + kMillisecond);
    file_ = std::make_unique<RecordingFile>(rotation_.folder + "/" + name_for(begun_));
    writer_ = std::make_unique<Writer>(catalog_, file_->fd(), file_->path());
}

void RotatingFolder::end_segment() {
    writer_->finish();
    const std::string finished = file_->path();
    file_.reset();
    if (rotation_.keep_bytes != 0) {
        remove_oldest(std::string(base_name(finished)));
    }
    if (rotation_.on_finished) {
        rotation_.on_finished(finished);
    }
}

void RotatingFolder::remove_oldest(const std::string& newest) const {
    const std::vector<std::string> names = list_folder(rotation_.folder);
    uint64_t total = writer_->bytes_written();  // Room for the next file, if it is like this one.
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
        const std::string path = rotation_.folder + "/" + *name;
        struct stat status {};
        if (time_of(*name) && ::lstat(path.c_str(), &status) == 0) {
            total += static_cast<uint64_t>(status.st_size);
            if (total > rotation_.keep_bytes && *name < newest) {
                ::unlink(path.c_str());
            }
        }
    }
}

}  // namespace

std::unique_ptr<Destination> rotating_folder(const Catalog& catalog, Rotation rotation) {
    return std::make_unique<RotatingFolder>(catalog, std::move(rotation));
}

std::vector<RotatedFile> list_rotated_files(const std::string& folder) {
    std::vector<RotatedFile> files;
    for (const std::string& name : list_folder(folder)) {
        if (const auto time = time_of(name); time && name.size() == kExampleName.size()) {
            files.push_back({fmt::format("{}/{}", folder, name), *time});
        }
    }
    return files;
}

}  // namespace dcprof::store
