// SPDX-License-Identifier: GPL-2.0-or-later
// A large gap is studied in pieces, so that a walk waits only for the piece that it needs.
#include "unwind/uncovered_code.h"

#include "binary/elf_file.h"

namespace dcprof::unwind {
namespace {

/// That much takes about 10 ms.
constexpr uint64_t kPieceBytes = 128 * kKiB;
constexpr size_t kMostRememberedRuns = 500'000;

/// Most gaps lie between two functions, and have nothing but the long and short forms of nop,
/// traps and zeros. No function consists of those bytes alone.
bool is_padding(dcprof_unwind_arch arch, Bytes code) {
    using namespace std::string_view_literals;
    return as_text(code).find_first_not_of(arch == DCPROF_UNWIND_ARM64
                                               ? "\0\x1f\x20\x03\xd5\xd4"sv
                                               : "\0\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc"sv) ==
           std::string_view::npos;
}

}  // namespace

Bytes code_in(const images::Image& image, uint64_t start, uint64_t end) {
    const std::optional<Offset> offset = image.info().offset_of(start);
    const Bytes code = offset ? image.bytes(*offset, end - start) : Bytes{};
    return code.size() == end - start ? code : Bytes{};
}

std::vector<Derivation::Function> entries_in(images::Image& image, uint64_t start, uint64_t end) {
    std::vector<Derivation::Function> functions;
    for (const Symbol& symbol : image.functions_in(start, end)) {
        // The cold part of a function begins inside its frame.
        if (symbol.name.find(".cold") == std::string::npos &&
            symbol.name.find(".warm") == std::string::npos) {
            functions.push_back({symbol.start - start, symbol.size});
        }
    }
    return functions;
}

UncoveredCode::UncoveredCode(dcprof_unwind_arch arch, images::Image& image,
                             const std::vector<binary::FdeRange>& covered, DerivedPieces& pieces)
    : arch_(arch), image_(image), pieces_(pieces) {
    std::vector<binary::FdeRange> code;
    for (const binary::Section& section : image.elf_file().sections()) {
        if (section.is_code() && section.address + section.bytes.size() > section.address) {
            code.push_back({section.address, section.address + section.bytes.size()});
        }
    }
    std::ranges::sort(code, {}, &binary::FdeRange::start);
    auto next = covered.begin();
    uint64_t at = 0;
    for (const binary::FdeRange& section : code) {
        for (at = std::max(at, section.start); at < section.end;) {
            const bool has_next = next != covered.end() && next->start < section.end;
            const uint64_t end = has_next ? next->start : section.end;
            if (at < end) {
                gaps_.push_back({at, end});
            }
            at = has_next ? std::max(at, (next++)->end) : end;
        }
    }
}

/// Where a piece begins: between two functions, if that is known and near.
uint64_t UncoveredCode::cut_near(uint64_t address, const binary::FdeRange& gap) {
    if (address <= gap.start || address >= gap.end) {
        return std::clamp(address, gap.start, gap.end);
    }
    const std::optional<Offset> offset = image_.info().offset_of(address);
    const auto function = offset ? image_.extent_at(*offset) : std::nullopt;
    const uint64_t rest = function ? function->start + function->size - *offset : 0;
    return std::min(address + (rest < kPieceBytes ? rest : 0), gap.end);
}

std::vector<Run> UncoveredCode::derive(uint64_t start, uint64_t end) {
    const Bytes code = code_in(image_, start, end);
    if (!is_padding(arch_, code)) {
        return Derivation(arch_, code, entries_in(image_, start, end)).runs(start);
    }
    // makecontext() has a coroutine return to the first byte of glibc's __start_context, so that
    // frame's row is the one of the byte before. It begins with "mov %rbx, %rsp", or on arm64 with
    // a landing pad and "mov x0, x19; cbnz x0".
    const std::string_view next = as_text(code_in(image_, end, end + 12));
    const bool precedes_start =
        !code.empty() && !next.empty() &&
        (arch_ == DCPROF_UNWIND_ARM64
             ? next.substr(4).starts_with("\xe0\x03\x13\xaa") && next.ends_with("\xb5")
             : next.starts_with("\x48\x89\xdc"));
    return precedes_start ? std::vector<Run>{{start, end, row_with_rule(DCPROF_RULE_OUTERMOST)}}
                          : std::vector<Run>();
}

std::optional<Run> UncoveredCode::run_at(uint64_t address) {
    const auto gap = std::ranges::upper_bound(gaps_, address, {}, &binary::FdeRange::end);
    if (gap == gaps_.end() || address < gap->start) {
        return std::nullopt;
    }
    const std::lock_guard lock(pieces_.mutex);
    if (const auto after = pieces_.by_start.upper_bound(address);
        after != pieces_.by_start.begin()) {
        if (const Run* run = run_with(std::prev(after)->second, address)) {
            return *run;
        }
    }
    uint64_t near = address - (address - gap->start) % kPieceBytes;
    near -= cut_near(near, *gap) > address ? kPieceBytes : 0;
    const uint64_t start = cut_near(near, *gap);
    std::vector<Run> runs = derive(start, cut_near(near + kPieceBytes, *gap));
    const Run* found = run_with(runs, address);
    if (found == nullptr) {
        return std::nullopt;
    }
    const Run run = *found;
    if ((pieces_.runs += runs.size()) > kMostRememberedRuns) {
        pieces_.by_start.clear();
        pieces_.runs = 0;
    }
    pieces_.by_start[start] = std::move(runs);
    return run;
}

}  // namespace dcprof::unwind
