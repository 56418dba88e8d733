// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the three kinds apart.
#include "collect/process_code.h"

#include "unwind/generated_rows.h"

namespace dcprof::collect {

Mapping ProcessCode::identify(const Mapping& mapping, uint64_t address) {
    if (mapping.kind != CodeKind::anonymous) {
        if (mapping.kind != CodeKind::file || !files_.open(mapping.file).is_generated) {
            return mapping;
        }
        if (const std::optional<Mapping> member = files_.member_at(mapping, address)) {
            return *member;
        }
    }
    Mapping found = moved_.at(address, files_);
    if (found.start < mapping.start) {
        found.offset += mapping.start - found.start;
        found.start = mapping.start;
    }
    found.end = std::min(found.end, mapping.end);
    return found;
}

Frame ProcessCode::identify(const Frame& frame) {
    const uint64_t address = frame.address - frame.back_step();
    const Mapping found = identify(
        {address, address + 1, frame.offset() - frame.back_step(), frame.file, frame.kind()},
        address);
    return found.kind == CodeKind::file
               ? Frame::in(&found, frame.address, frame.is_return_address())
               : frame;
}

std::optional<unwind::Row> ProcessCode::row_at(uint64_t address) {
    const auto function = names_.dump().unwinding_at(address, time_);
    const auto arch = unwind::stepper_arch(architecture_);
    if (!function || !arch || function->eh_frame.empty()) {
        return std::nullopt;
    }
    const auto [known, is_new] = rows_.try_emplace(function->id);
    if (is_new) {
        known->second = unwind::generated_runs(*arch, function->eh_frame);
    }
    const unwind::Run* run = unwind::run_with(known->second, address - function->start);
    return run != nullptr ? std::optional(run->row) : std::nullopt;
}

}  // namespace dcprof::collect
