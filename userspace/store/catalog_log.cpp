// SPDX-License-Identifier: GPL-2.0-or-later
// The way back from a catalog to a log.
#include "store/catalog_log.h"

#include "store/definitions.h"

namespace dcprof::store {
namespace {

class SampleLogger {
public:
    SampleLogger(const Catalog& catalog, Log& log)
        : catalog_(catalog),
          log_(log),
          definitions_(log),
          frames_(catalog.locations().size()),
          tasks_(catalog.tasks().size()),
          labels_(catalog.labels().size()) {}

    void add(const Sample& sample) {
        stack_.clear();
        const Stack& innermost = catalog_[sample.stack];
        for (StackId id = innermost.caller; id != kEmptyStack && stack_.size() < kMostLoggedFrames;
             id = catalog_[id].caller) {
            stack_.push_back(definitions_.caller(frame(catalog_[id].location)));
        }
        std::ranges::reverse(stack_);
        std::vector<CallerId>& last = last_[sample.cpu % kCpuSlots];
        const auto shared = std::ranges::mismatch(stack_, last).in1 - stack_.begin();

        const GroupValue value{index_of(sample.event), sample.period};
        const Attachment member{Attachment::Type::group_value, std::as_bytes(std::span(&value, 1))};
        log_.add({.time = sample.time,
                  .period = sample.period,
                  .event = sample.from_group ? kNoEvent : static_cast<uint32_t>(sample.event),
                  .cpu = sample.cpu,
                  .end = sample.end,
                  .attachments = {&member, sample.from_group ? 1U : 0U}},
                 task(sample.task), stack_, static_cast<size_t>(shared), frame(innermost.location));
        std::swap(stack_, last);
    }

private:
    ImageId image(ImageId id) { return id == kNoImage ? id : definitions_.image(catalog_[id]); }

    LogFrame frame(LocationId id) {
        LogFrame& known = frames_[index_of(id)];
        if (const Location& place = catalog_[id]; known == LogFrame{} && id != kNoLocation) {
            known =
                definitions_.frame(image(place.image), place.offset,
                                   place.symbol != kNoSymbol ? &catalog_[place.symbol] : nullptr);
        }
        return known;
    }

    TaskId task(TaskId id) {
        TaskId& known = tasks_[index_of(id)];
        if (known == kNoTask && id != kNoTask) {
            Task row = catalog_[id];
            LabelsId& labels = labels_[index_of(row.labels)];
            row.labels = labels = labels != LabelsId{} ? labels : log_.define(catalog_[row.labels]);
            row.executable = image(row.executable);
            known = log_.define(row);
        }
        return known;
    }

    const Catalog& catalog_;
    Log& log_;
    Definitions definitions_;
    // By the catalog's numbers.
    std::vector<LogFrame> frames_;
    std::vector<TaskId> tasks_;
    std::vector<LabelsId> labels_;
    std::vector<CallerId> stack_;
    std::array<std::vector<CallerId>, kCpuSlots> last_;
};

}  // namespace

void log_samples(const Catalog& catalog, const SampleList& list, BlockSink& sink) {
    log_samples(
        catalog, [&](const auto& take) { std::ranges::for_each(list.samples, take); }, list.aux,
        sink);
}

void log_samples(const Catalog& catalog, const SampleSource& samples, std::span<const AuxData> aux,
                 BlockSink& sink) {
    Log log(sink);
    std::ranges::for_each(catalog.sessions(), [&](const Session& row) { log.add_session(row); });
    std::ranges::for_each(catalog.events(), [&](const Event& row) { log.add_event(row); });
    std::ranges::for_each(catalog.notes(), [&](const std::string& row) { log.add_note(row); });
    for (const Tally& tally : catalog.tallies()) {
        log.count(tally.counter, tally.amount, static_cast<uint32_t>(tally.event));
    }
    if (!catalog.sessions().empty()) {
        const Session& on_clock =
            *std::ranges::min_element(catalog.sessions(), {}, &Session::wall_clock_offset);
        if (on_clock.start_time != 0) {
            log.cover(on_clock.start_time);
        }
    }
    SampleLogger logger(catalog, log);
    samples([&](const Sample& sample) {
        logger.add(sample);
        if (log.is_block_full()) {
            log.flush();
        }
    });
    log.flush();
    std::ranges::for_each(aux, [&](const AuxData& data) { log.add_aux(data); });
}

}  // namespace dcprof::store
