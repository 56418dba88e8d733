// SPDX-License-Identifier: GPL-2.0-or-later
// The flight recorder. Its ring holds finished samples, not a back end's raw records: they are
// named while their files can still be had, and a whole stack takes no more room than one frame.
#include "store/flight_recorder.h"

#include <optional>

#include "base/error.h"
#include "store/writer.h"

namespace dcprof::store {
namespace {

static_assert(sizeof(Sample) == 32, "the manual says how many samples a size holds");

class FlightRecorder final : public Destination {
public:
    FlightRecorder(const Catalog& catalog, const std::string& path, uint64_t bytes)
        : catalog_(catalog), path_(path), capacity_(bytes / sizeof(Sample)) {
        const RecordingFile can_be_written(path);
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
    void finish() override { snapshot(); }
    const std::string& path() const override { return path_; }

private:
    const Catalog& catalog_;
    std::string path_;
    size_t capacity_;
    std::vector<Sample> ring_;
    size_t oldest_ = 0;
    uint64_t overwritten_ = 0;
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

std::string FlightRecorder::snapshot() {
    RecordingFile file(path_);
    Catalog used;
    CatalogCopier copier(catalog_, used);
    copier.copy_tallies();
    used.count(Counter::aged_out, overwritten_);

    Writer writer(used, file.fd(), file.path());
    for (size_t i = 0; i < ring_.size(); ++i) {
        const Sample sample = copier.copy(ring_[(oldest_ + i) % ring_.size()]);
        writer.on_samples({&sample, 1});
    }
    writer.finish();
    file.publish();
    return fmt::format("wrote the last {} samples to {}", ring_.size(), path_);
}

}  // namespace

std::unique_ptr<Destination> flight_recorder(const Catalog& catalog, const std::string& path,
                                             uint64_t bytes) {
    return std::make_unique<FlightRecorder>(catalog, path, bytes);
}

}  // namespace dcprof::store
