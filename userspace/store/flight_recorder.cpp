// SPDX-License-Identifier: GPL-2.0-or-later
// The flight recorder. Its ring holds the log, not a back end's raw records, so samples are named
// while their files can still be had.
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "store/destination.h"
#include "store/recent_blocks.h"

namespace dcprof::store {
namespace {

/// The ring lets go of a whole block at a time.
constexpr uint64_t kLeastBlocksInRing = 8;

class FlightRecorder final : public Destination {
public:
    FlightRecorder(const std::string& path, uint64_t bytes, Notices& notices)
        : path_(path), capacity_(bytes), notices_(notices) {
        RecordingFile(path).check_previous();
    }

    void on_block(const Block& block) override;
    size_t block_bytes() const override { return std::min(capacity_ / kLeastBlocksInRing, kMiB); }
    void begin() override {}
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

    std::string path_;
    uint64_t capacity_;
    Notices& notices_;
    RecentBlocks ring_;
    bool hurries_ = false;
};

void FlightRecorder::on_block(const Block& block) {
    if (block.info.type == BlockType::aux) {
        fail(
            "the flight recorder keeps no hardware trace; record this event without "
            "--flight-recorder");
    }
    ring_.add(block);
    while (ring_.bytes() > capacity_ && ring_.traces().size() > 1) {
        ring_.drop_oldest();
    }
}

void FlightRecorder::write_to(const std::string& path) const {
    RecordingFile file(path);
    BlockFile blocks(file.fd(), file.path());
    if (hurries_) {
        blocks.hurry();
    }
    ring_.write_to(blocks);
    blocks.finish();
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
                                      ring_.trace_count())
                        : fmt::format("wrote the last {} samples to {}", ring_.trace_count(), path);
}

/// There is no later chance, so other file systems are tried too.
void FlightRecorder::finish() {
    std::vector<std::string> folders = own_folder();
    const std::string temporary = environment("TMPDIR");
    folders.insert(folders.end(), {temporary.empty() ? "/var/tmp/" : temporary + "/", "/dev/shm/"});
    const std::string path = write_somewhere(folders);
    if (path.empty()) {
        fail("the last {} samples could be written nowhere, and are lost", ring_.trace_count());
    }
    if (path != path_) {
        fail("the last {} samples are in {}, and not in {}", ring_.trace_count(), path, path_);
    }
}

}  // namespace

std::unique_ptr<Destination> flight_recorder(const std::string& path, uint64_t bytes,
                                             Notices& notices) {
    return std::make_unique<FlightRecorder>(path, bytes, notices);
}

}  // namespace dcprof::store
