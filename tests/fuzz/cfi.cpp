// SPDX-License-Identifier: GPL-2.0-or-later
// An ELF file whose CFI is compiled to rows, and by which a stack is then walked from each row.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "fuzz.h"
#include "images/image_cache.h"
#include "unwind/table.h"
#include "unwind/unwinder.h"

using namespace dcprof;

namespace {

constexpr uint64_t kCfiStackAddress = 1 << 30;
constexpr size_t kMostWalks = 100;
constexpr size_t kMostWalkedFrames = 20;

}  // namespace

FUZZ_TARGET(input) {
    Notices notices;
    images::ImageCache images({}, notices);
    const Fd file = fuzz::file_with(input);
    const auto image =
        images.find({.kind = ImageKind::file, .path = fmt::format("/proc/self/fd/{}", file.get())})
            .image;
    if (!image) {
        return;
    }
    unwind::CfiCache cache;
    const std::vector<unwind::Row> rows = cache.get(image)->all_rows();
    const Architecture architecture = image->info().architecture;
    const auto arch = unwind::stepper_arch(architecture).value_or(DCPROF_UNWIND_X86_64);
    fuzz::require(dcprof_unwind_rows_valid(arch, rows.data(), rows.size()), "the rows are valid");

    // Addresses in the code, and in the stack itself. 32-bit x86 has no rows to take them from.
    std::minstd_rand random(input.size());
    const auto some_code = [&] {
        return rows.size() > 1 ? rows[random() % rows.size()].start : random() % input.size();
    };
    std::array<uint64_t, 128> stack{};
    const auto some_word = [&] {
        return random() % 3 == 0 ? kCfiStackAddress + random() % stack.size() * 8 : some_code() + 1;
    };
    std::ranges::generate(stack, some_word);
    UserState state{.architecture = architecture,
                    .known = ~0U,
                    .stack_address = kCfiStackAddress,
                    .stack = std::as_bytes(std::span(stack))};

    const Mapping mapping{0, input.size(), 0, FileKey{1}, CodeKind::file};
    unwind::Unwinder unwinder(
        cache, [&](const Mapping&) { return std::shared_ptr(image); }, kMostWalkedFrames);
    for (size_t walk = 0; walk < kMostWalks; walk++) {
        state.pc = some_code();
        state.registers.fill(kCfiStackAddress + random() % 16 * 8);
        std::vector<Frame> frames;
        unwinder.unwind(state, {&mapping, 1}, frames);
        fuzz::require(!frames.empty() && frames.size() <= kMostWalkedFrames, "a walk is bounded");
        for (const Frame& frame : std::span(frames).subspan(1)) {
            fuzz::require(frame.kind() == CodeKind::file, "every caller is in code");
        }
    }
}
