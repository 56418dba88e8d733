// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the walker over another process's memory.
#include "runtime/lists.h"

#include <algorithm>

#include "base/units.h"
#include "lists/walk.h"

struct dcprof_list_memory {
    dcprof::process::MemoryReader& reader;
};

static inline bool dcprof_list_read(dcprof_list_memory* memory, __u64 address, void* to,
                                    __u32 size) {
    return memory->reader.read(address, {static_cast<std::byte*>(to), size});
}

static inline bool dcprof_list_load(dcprof_list_memory* memory, __u64 object, int offset,
                                    __u64* word) {
    return dcprof_list_read(memory, object + offset, word, sizeof *word);
}

namespace dcprof::runtime {

std::optional<List> walk_list(const dcprof_list_layout& layout, process::MemoryReader& memory,
                              uint64_t thread_pointer, bool is_first_thread, size_t max_frames,
                              std::vector<dcprof_list_frame>& frames) {
    constexpr size_t kMostFrames = 1 << 18;
    constexpr size_t kStepsForThreads = 1 << 16;
    max_frames = std::min(max_frames, kMostFrames);
    frames.clear();
    dcprof_list_memory source{memory};
    dcprof_list_walk walk{};
    dcprof_list_start(&source, &layout, &walk, thread_pointer, is_first_thread);
    StackEnd end = DCPROF_END_DEPTH;
    for (size_t steps = 0; steps < kStepsForThreads + 4 * max_frames; ++steps) {
        dcprof_list_frame frame{};
        const enum dcprof_list_step step = dcprof_list_step(&source, &layout, &walk, &frame);
        if (step == DCPROF_LIST_FRAME && frames.size() < max_frames) {
            frames.push_back(frame);
        } else if (step != DCPROF_LIST_AGAIN) {
            end = step == DCPROF_LIST_WHOLE        ? DCPROF_END_OUTERMOST
                  : step == DCPROF_LIST_UNREADABLE ? DCPROF_END_UNREADABLE
                                                   : DCPROF_END_DEPTH;
            break;
        }
    }
    return walk.has_thread != 0 ? std::optional(List{frames, walk.state, end}) : std::nullopt;
}

bool FrozenMemory::read(uint64_t address, std::span<std::byte> into) {
    constexpr size_t kPage = 4096;
    constexpr size_t kMostPages = 16 * kMiB / kPage;
    while (!into.empty()) {
        const size_t skipped = address % kPage;
        if (pages_.size() == kMostPages && !pages_.contains(address - skipped)) {
            return false;
        }
        const auto [entry, is_new] = pages_.try_emplace(address - skipped, kPage);
        std::vector<std::byte>& page = entry->second;
        if (is_new && !live_.read(entry->first, page)) {
            page.clear();
        }
        if (page.empty()) {
            return false;
        }
        const size_t count = std::min(into.size(), kPage - skipped);
        std::copy_n(page.data() + skipped, count, into.data());
        into = into.subspan(count);
        address += count;
    }
    return true;
}

std::string FrozenMemory::c_string(uint64_t address, size_t longest) {
    std::string text;
    for (char next = 0; text.size() < longest && (next = at<char>(address + text.size())) != 0;) {
        text += next;
    }
    return text;
}

std::optional<Proven> read_proven(const dcprof_list_layout& layout, FrozenMemory& memory,
                                  const dcprof_list_frame& frame) {
    constexpr size_t kLongestText = 256 * kKiB;
    dcprof_list_memory source{memory};
    dcprof_list_reader reader{};
    // Also for a frame without a proof: reading brings in the pages, for the next interrupt.
    if (dcprof_list_prove(&source, &reader, &layout, frame.code) != frame.proof ||
        frame.proof == 0) {
        return std::nullopt;
    }
    Proven proven;
    for (size_t index = 0; index < proven.marks.size(); ++index) {
        proven.marks[index] = dcprof_list_get(&source, &reader, &layout.marks[index], frame.code);
    }
    for (size_t index = 0; index < proven.texts.size(); ++index) {
        dcprof_list_extent extent{};
        const dcprof_list_text& where = layout.texts[index];
        dcprof_list_find_text(&source, &reader, &where,
                              dcprof_list_get(&source, &reader, &where.object, frame.code),
                              &extent);
        Proven::Text& text = proven.texts[index];
        text = {std::string(std::min<size_t>(extent.size, kLongestText), '\0'), extent.unit,
                extent.size > kLongestText};
        if (!memory.read(extent.address, std::as_writable_bytes(std::span(text.bytes)))) {
            return std::nullopt;
        }
    }
    return proven;
}

Proven proven_by(const dcprof_list_code& code) {
    Proven proven;
    std::ranges::copy(code.marks, proven.marks.begin());
    for (size_t index = 0; index < proven.texts.size(); ++index) {
        const auto& text = code.texts[index];
        const size_t size = std::min<size_t>(text.size, sizeof text.bytes);
        proven.texts[index] = {{text.bytes, text.bytes + size}, text.unit, size < text.size};
    }
    return proven;
}

}  // namespace dcprof::runtime
