// SPDX-License-Identifier: GPL-2.0-or-later
// The usual destination: one segment after another in one file.
#include "store/destination.h"
#include "store/writer.h"

namespace dcprof::store {
namespace {

class SingleFile final : public Destination {
public:
    SingleFile(const Catalog& catalog, RecordingFile file)
        : catalog_(catalog), file_(std::move(file)), writer_(new_writer()) {}

    void on_samples(std::span<const Sample> samples) override { writer_->on_samples(samples); }
    void on_aux(const AuxData& data) override { writer_->on_aux(data); }

    void begin() override {
        writer_->flush();
        file_.publish();
    }
    void checkpoint() override {
        writer_->flush();
        file_.check_not_removed();
    }
    void end_segment() override {
        writer_->finish();
        file_.check_not_removed();
    }
    void begin_segment(CatalogCopier& /*copier*/) override {
        writer_ = new_writer();
        writer_->flush();
    }
    void hurry() override { writer_->hurry(); }
    void finish() override { end_segment(); }
    const std::string& path() const override { return file_.path(); }

private:
    std::unique_ptr<Writer> new_writer() const {
        return std::make_unique<Writer>(catalog_, file_.fd(), file_.path());
    }

    const Catalog& catalog_;
    RecordingFile file_;
    std::unique_ptr<Writer> writer_;
};

}  // namespace

std::unique_ptr<Destination> single_file(const Catalog& catalog, RecordingFile file) {
    return std::make_unique<SingleFile>(catalog, std::move(file));
}

}  // namespace dcprof::store
