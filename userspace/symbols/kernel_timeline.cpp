// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps the symbols of code that has gone, since samples are named a while after they are taken.
#include "symbols/kernel_timeline.h"

#include <algorithm>

namespace dcprof::symbols {
namespace {

constexpr size_t kMostEndedLives = 8192;

}  // namespace

KernelTimeline::Life KernelTimeline::begin(ImageInfo image, Nanoseconds from) {
    lives_[next_life_] = {std::move(image), {.begin = from}};
    return next_life_++;
}

void KernelTimeline::add(Life life, const Symbol& symbol) {
    symbols_.add(symbol.start, symbol.size, symbol.name, life);
    version_++;
}

void KernelTimeline::end(Life life, Nanoseconds until) {
    lives_.at(life).period.end = until;
    ended_.push_back(life);
    version_++;
    if (ended_.size() == kMostEndedLives) {
        const auto kept = ended_.begin() + kMostEndedLives / 2;
        for (auto old = ended_.begin(); old != kept; ++old) {
            forgotten_until_ = std::max(forgotten_until_, lives_.at(*old).period.end);
            lives_.erase(*old);
        }
        ended_.erase(ended_.begin(), kept);
        symbols_.keep_only([&](Life other) { return lives_.contains(other); });
    }
}

KernelTimeline::Life KernelTimeline::begin_generated(const Symbol& symbol, Nanoseconds from) {
    const bool is_bpf = symbol.name.starts_with("bpf_");
    const Life life = begin({.kind = is_bpf ? ImageKind::bpf : ImageKind::kernel_module,
                             .path = is_bpf ? "[bpf]" : "[trampoline]",
                             .problem = Unnamed::no_symbol},
                            from);
    add(life, symbol);
    return life;
}

void KernelTimeline::on_generated(const KernelCodeRecord& record) {
    const Symbol symbol{std::string(record.name), record.start, record.size};
    if (const auto known = generated_.extract(record.start)) {
        end(known.mapped(), record.time);
    } else if (record.removed) {
        end(begin_generated(symbol, generated_since_), record.time);
    }
    if (!record.removed) {
        generated_[record.start] = begin_generated(symbol, record.time);
    }
}

void KernelTimeline::add_generated(const Symbol& symbol) {
    const auto is_told = [&](const SymbolRanges::Found& found) {
        return found.symbol.name == symbol.name &&
               lives_.at(found.tag).period.end > generated_since_;
    };
    if (!generated_.contains(symbol.start) &&
        std::ranges::none_of(symbols_.covering(symbol.start), is_told)) {
        generated_[symbol.start] = begin_generated(symbol, generated_since_);
    }
}

void KernelTimeline::restart_generated(TimeRange lost) {
    for (const auto& [address, life] : std::exchange(generated_, {})) {
        end(life, lost.begin);
    }
    generated_since_ = lost.end;
}

KernelTimeline::Answer KernelTimeline::at(uint64_t address, Nanoseconds time) {
    Answer answer;
    if (time < forgotten_until_) {
        return {.problem = Unnamed::code_changed, .valid = {0, forgotten_until_}};
    }
    answer.valid.begin = forgotten_until_;
    bool agreed = true;
    for (SymbolRanges::Found& found : symbols_.covering(address)) {
        const Stay& stay = lives_.at(found.tag);
        for (const Nanoseconds edge : {stay.period.begin, stay.period.end}) {
            answer.valid.begin = std::max(answer.valid.begin, edge <= time ? edge : 0);
            answer.valid.end = std::min(answer.valid.end, edge <= time ? UINT64_MAX : edge);
        }
        answer.problem = Unnamed::code_changed;
        if (stay.period.contains(time)) {
            agreed = agreed &&
                     (answer.image == nullptr || (answer.image->path == stay.image.path &&
                                                  answer.image->build_id == stay.image.build_id &&
                                                  answer.symbol.name == found.symbol.name));
            answer.image = &stay.image;
            answer.symbol = std::move(found.symbol);
        }
    }
    answer.image = agreed ? answer.image : nullptr;
    return answer;
}

}  // namespace dcprof::symbols
