// SPDX-License-Identifier: GPL-2.0-or-later
// The flight recorder. Its ring holds finished samples, not a back end's raw records: they are
// named while their files can still be had, and a whole stack takes no more room than one frame.
#include "store/flight_recorder.h"

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "store/writer.h"

namespace dcprof::store {
namespace {

static_assert(sizeof(Sample) == 32, "the manual says how many samples a size holds");

class FlightRecorder final : public Destination {
public:
    FlightRecorder(const Catalog& catalog, const std::string& path, uint64_t bytes,
                   Notices& notices)
        : catalog_(catalog), path_(path), capacity_(bytes / sizeof(Sample)), notices_(notices) {
        RecordingFile(path).check_previous();
        ring_.reserve(capacity_);
    }

    void on_samples(std::span<const Sample> samples) override;
    void on_aux(const AuxData& /*data*/) override {
        fail(
            "the flight recorder keeps no hardware trace; record this event without "
            "--flight-recorder");
    }

    void begin() override {}
    void checkpoint() override {}
    void end_segment() override {}
    void begin_segment(CatalogCopier& copier) override;
    std::string snapshot() override;
    void hurry() override { hurries_ = true; }
    void finish() override;
    const std::string& path() const override { return path_; }

private:
    void write_to(const std::string& path) const;
    /// Returns the path that took the ring: the chosen one, or else a new file in the first of
    /// `spare_folders` that can. Empty if none did. Each failure is a warning.
    std::string write_somewhere(const std::vector<std::string>& spare_folders);
    std::vector<std::string> own_folder() const;

    const Catalog& catalog_;
    std::string path_;
    size_t capacity_;
    Notices& notices_;
    std::vector<Sample> ring_;
    size_t oldest_ = 0;
    uint64_t overwritten_ = 0;
    bool hurries_ = false;
};

void FlightRecorder::on_samples(std::span<const Sample> samples) {
    for (const Sample& sample : samples) {
        if (ring_.size() < capacity_) {
            ring_.push_back(sample);
        } else {
            overwritten_ += ring_[oldest_].from_group ? 0 : 1;
            ring_[oldest_] = sample;
            oldest_ = oldest_ + 1 == capacity_ ? 0 : oldest_ + 1;
        }
    }
}

void FlightRecorder::begin_segment(CatalogCopier& copier) {
    copier.copy_tallies();
    for (Sample& sample : ring_) {
        sample = copier.copy(sample);
    }
}

void FlightRecorder::write_to(const std::string& path) const {
    RecordingFile file(path);
    Catalog used;
    CatalogCopier copier(catalog_, used);
    copier.copy_tallies();
    used.count(Counter::aged_out, overwritten_);

    Writer writer(used, file.fd(), file.path());
    if (hurries_) {
        writer.hurry();
    }
    for (size_t i = 0; i < ring_.size(); ++i) {
        const Sample sample = copier.copy(ring_[(oldest_ + i) % ring_.size()]);
        writer.on_samples({&sample, 1});
    }
    writer.finish();
    file.publish();
}

std::vector<std::string> FlightRecorder::own_folder() const {
    if (path_ == "-" || path_.starts_with("/dev/std") || path_.starts_with("/dev/fd/")) {
        return {};
    }
    return {path_.substr(0, path_.rfind('/') + 1)};
}

std::string FlightRecorder::write_somewhere(const std::vector<std::string>& spare_folders) {
    std::vector<std::string> paths{path_};
    for (const std::string& folder : spare_folders) {
        paths.push_back(fmt::format("{}dcprof-flight-{}-{}.data", folder, ::getpid(),
                                    wall_clock_now() / kMillisecond));
    }
    for (const std::string& path : paths) {
        try {
            write_to(path);
            return path;
        } catch (const Error& error) {
            notices_.warning(error.what());
        }
    }
    return {};
}

std::string FlightRecorder::snapshot() {
    const std::string path = write_somewhere(own_folder());
    return path.empty() ? fmt::format("the last {} samples stay in memory; send the signal again",
                                      ring_.size())
                        : fmt::format("wrote the last {} samples to {}", ring_.size(), path);
}

/// There is no later chance, so other file systems are tried too.
void FlightRecorder::finish() {
    std::vector<std::string> folders = own_folder();
    const std::string temporary = environment("TMPDIR");
    folders.insert(folders.end(), {temporary.empty() ? "/var/tmp/" : temporary + "/", "/dev/shm/"});
    const std::string path = write_somewhere(folders);
    if (path.empty()) {
        fail("the last {} samples could be written nowhere, and are lost", ring_.size());
    }
    if (path != path_) {
        fail("the last {} samples are in {}, and not in {}", ring_.size(), path, path_);
    }
}

}  // namespace

std::unique_ptr<Destination> flight_recorder(const Catalog& catalog, const std::string& path,
                                             uint64_t bytes, Notices& notices) {
    return std::make_unique<FlightRecorder>(catalog, path, bytes, notices);
}

}  // namespace dcprof::store
