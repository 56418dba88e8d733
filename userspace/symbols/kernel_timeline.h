// SPDX-License-Identifier: GPL-2.0-or-later
// Which module or BPF program may have been at an address at a given time.
#pragma once

#include <unordered_map>

#include "model/code_records.h"
#include "symbols/symbol_ranges.h"

namespace dcprof::symbols {

class KernelTimeline {
public:
    using Life = uint32_t;

    struct Answer {
        const ImageInfo* image = nullptr;  ///< Null if `problem` says why.
        Symbol symbol;
        Unnamed problem = Unnamed::unlisted_kernel_code;
        TimeRange valid;
    };

    Life begin(ImageInfo image, Nanoseconds from);
    void add(Life life, const Symbol& symbol);
    void end(Life life, Nanoseconds until);

    /// A BPF program or trampoline that came or went.
    void on_generated(const KernelCodeRecord& record);
    /// One that was listed just now. Unless a record has told of it, it was there all along.
    void add_generated(const Symbol& symbol);
    /// Records were lost in this period, so all that was known ends with its beginning.
    void restart_generated(TimeRange lost);

    /// Where the candidates disagree, the answer is that the code changed.
    Answer at(uint64_t address, Nanoseconds time);
    /// Grows whenever an answer may have changed.
    uint64_t version() const { return version_; }
    void note_change() { ++version_; }

private:
    struct Stay {
        ImageInfo image;
        TimeRange period;
    };

    Life begin_generated(const Symbol& symbol, Nanoseconds from);

    SymbolRanges symbols_;
    std::unordered_map<Life, Stay> lives_;
    std::unordered_map<uint64_t, Life> generated_;  ///< Those that have not ended, by address.
    std::vector<Life> ended_;
    Life next_life_ = 0;
    Nanoseconds generated_since_ = 0;
    Nanoseconds forgotten_until_ = 0;
    uint64_t version_ = 0;
};

}  // namespace dcprof::symbols
