// SPDX-License-Identifier: GPL-2.0-or-later
// The tool's side of the walk in include/lists: whole walks, and the check of a frame's proof.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lists/layout.h"
#include "model/reasons.h"
#include "process/remote_memory.h"

namespace dcprof::runtime {

/// What a walk has found in one thread.
struct List {
    std::span<const dcprof_list_frame> frames;  ///< Innermost first.
    uint64_t state = 0;
    StackEnd end = DCPROF_END_OUTERMOST;
    std::span<const dcprof_list_code> codes;
};

/// Nothing if the interpreter runs nothing in the thread. The result refers to `frames`.
std::optional<List> walk_list(const dcprof_list_layout& layout, process::MemoryReader& memory,
                              uint64_t thread_pointer, bool is_first_thread, size_t max_frames,
                              std::vector<dcprof_list_frame>& frames);

/// Reads each page of a running process once, so that all that is read of it agrees.
class FrozenMemory final : public process::MemoryReader {
public:
    explicit FrozenMemory(process::MemoryReader& live) : live_(live) {}

    bool read(uint64_t address, std::span<std::byte> into) override;

    /// Zero if it cannot be read.
    template <typename T = uint64_t>
    T at(uint64_t address) {
        T value{};
        return read(address, std::as_writable_bytes(std::span(&value, 1))) ? value : T{};
    }
    /// Up to the first NUL, or as far as can be read.
    std::string c_string(uint64_t address, size_t longest);

private:
    process::MemoryReader& live_;
    std::map<uint64_t, std::vector<std::byte>> pages_;  ///< Empty if it cannot be read.
};

/// The marks and texts of a layout, as they were when a frame was sampled.
struct Proven {
    struct Text {
        std::string bytes;
        uint64_t unit = 0;  ///< 0 if it is absent.
        bool is_cut = false;

        /// For a name or a path, of which a part would mislead.
        std::string whole() const { return is_cut ? "" : bytes; }
    };

    std::array<uint64_t, DCPROF_LIST_NR_MARKS> marks{};
    std::array<Text, DCPROF_LIST_NR_TEXTS> texts;
};

/// Nothing if what lies at the frame's code is no longer what ran.
std::optional<Proven> read_proven(const dcprof_list_layout& layout, FrozenMemory& memory,
                                  const dcprof_list_frame& frame);

/// From what the interrupt has copied.
Proven proven_by(const dcprof_list_code& code);

}  // namespace dcprof::runtime
