// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel remembers where it has loaded a program's text, whatever is mapped there later.
#include "source/perf/text_watch.h"

#include <fmt/format.h>

#include "base/text.h"
#include "perf_event/side_records.h"

namespace dcprof::source::live {
namespace {

std::pair<uint64_t, uint64_t> text_of(uint32_t pid) {
    constexpr size_t kStartOfCode = 23;  // Counted from the state, which follows the name.
    const std::string text = read_text_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
    const auto field = [&](size_t index) {
        return index < fields.size() ? parse_unsigned(fields[index]).value_or(0) : 0;
    };
    return {field(kStartOfCode), field(kStartOfCode + 1)};
}

}  // namespace

void TextWatch::inspect(perf::RawRecord record) {
    pid_ = record.type() == perf::RecordType::comm ? 0 : pid_;
    const auto mapped =
        record.type() == perf::RecordType::mmap2 ? perf::parse_mapping(record) : std::nullopt;
    if (!mapped || mapped->is_vdso() || mapped->is_file()) {
        return;
    }
    if (std::exchange(pid_, mapped->pid) != mapped->pid) {
        text_ = text_of(pid_);
    }
    if (mapped->start < text_.second && text_.first < mapped->start + mapped->size) {
        collect::MovedTextProof proof(static_cast<pid_t>(pid_), mapped->start);
        const std::lock_guard lock(mutex_);
        if (proof.file) {
            proofs_.emplace_back(pid_, std::move(proof));
        }
    }
}

void TextWatch::pass_on(collect::Collector& collector) {
    std::unique_lock lock(mutex_);
    auto proofs = std::exchange(proofs_, {});
    lock.unlock();
    for (auto& [pid, proof] : proofs) {
        collector.jit().on_moved_text(pid, std::move(proof));
    }
}

}  // namespace dcprof::source::live
