// SPDX-License-Identifier: GPL-2.0-or-later
// The usual destination: one file.
#include "store/destination.h"

namespace dcprof::store {
namespace {

class SingleFile final : public Destination {
public:
    explicit SingleFile(RecordingFile file)
        : file_(std::move(file)), blocks_(file_.fd(), file_.path()) {}

    void on_block(const Block& block) override {
        blocks_.on_block(block);
        file_.check_not_removed();
    }

    void begin() override { file_.publish(); }
    void hurry() override { blocks_.hurry(); }

    void finish() override {
        blocks_.finish();
        file_.check_not_removed();
    }

    const std::string& path() const override { return file_.path(); }

private:
    RecordingFile file_;
    BlockFile blocks_;
};

}  // namespace

std::unique_ptr<Destination> single_file(RecordingFile file) {
    return std::make_unique<SingleFile>(std::move(file));
}

}  // namespace dcprof::store
