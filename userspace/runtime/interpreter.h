// SPDX-License-Identifier: GPL-2.0-or-later
// A runtime whose frames lie in the heap. They are gone by the time that the tool sees a sample, so
// the back end walks them in the interrupt, by a layout. This names what it has found, and puts
// that among the native frames.
#pragma once

#include <tsl/robin_map.h>

#include "base/hash.h"
#include "runtime/language.h"
#include "runtime/lists.h"
#include "runtime/runtime.h"

namespace dcprof::runtime {

/// A thread's user frames, innermost first.
struct NativeStack {
    std::span<const Frame> frames;
    /// That of each frame. There may be fewer, or none.
    std::span<const uint64_t> stack_pointers;
    StackEnd end = DCPROF_END_NOT_WALKED;
};

class Interpreter : public Runtime {
public:
    const dcprof_list_layout& layout() const { return layout_; }
    /// Such as "Python 3.11".
    const std::string& title() const { return title_; }
    /// For a user who has only perf events: the end of a sentence, or nothing.
    virtual std::string_view other_way() const { return {}; }

    /// Gives `frames` those of both, and returns why they end. Each run of the list comes directly
    /// outside the native frame that runs it, so the innermost frame of all stays native. The names
    /// go into `functions`, which are another process's if that is a fork of this one.
    StackEnd merge(const List& walked, const NativeStack& native, Functions& functions,
                   std::vector<Frame>& frames);

protected:
    struct Code {
        Function function;
        /// Where each line's positions end, in rising order, and that line.
        std::vector<std::pair<uint32_t, uint32_t>> lines;
        bool is_hidden = false;  ///< Its frames are the interpreter's own.
        std::optional<FunctionId> id;

        /// 0 if it is not known.
        uint32_t line_at(uint64_t position) const;
    };

    /// A frame of the list, with its name.
    struct Call {
        Frame frame;
        uint64_t stack = 0;  ///< As in dcprof_list_frame.
    };

    /// `loop` is the native function that makes runs, and `label` is for Function::image.
    Interpreter(const Host& host, const LoadedImage& image, const dcprof_list_layout& layout,
                std::string_view loop, std::string_view label, std::string title);

    /// Nothing if that is no code after all. It is asked once for each proof. `memory` is null if
    /// the code is no longer there.
    virtual std::optional<Code> describe(const Proven& proven, const dcprof_list_frame& frame,
                                         FrozenMemory* memory) = 0;
    virtual uint32_t line_of(const Code& code, const dcprof_list_frame& frame) {
        return code.line_at(frame.position);
    }
    /// By default a call for each frame that has code; and the list's state says that the collector
    /// is running.
    virtual void name_calls(const List& list, const NativeStack& native, Functions& functions,
                            std::vector<Call>& calls);

    /// Null if the frame cannot be proven. The result lasts until the next call.
    Code* code_of(const dcprof_list_frame& frame);
    /// `code` is from code_of().
    Frame frame_of(Code* code, const dcprof_list_frame& frame, uint32_t line, Functions& functions);

    const Host& host() const { return host_; }

private:
    using Range = std::pair<uint64_t, uint64_t>;

    bool is_loop(const Frame& frame) const;
    void find_loops(const NativeStack& native, bool is_list_whole);

    const Host& host_;
    dcprof_list_layout layout_;
    std::string_view label_;
    std::string title_;
    Range own_code_;
    std::vector<Range> loop_;                                         ///< Its hot and cold parts.
    tsl::robin_map<uint64_t, std::optional<Code>, MixedHash> codes_;  ///< By proof.
    size_t code_bytes_ = 0;
    Nanoseconds may_read_from_ = 0;  ///< Until then, only the copies in samples name new code.

    // Of one merge.
    std::span<const dcprof_list_code> copied_;
    std::vector<Call> calls_;
    std::vector<size_t> loops_;  ///< By run: its native frame, going by their order alone.
};

/// For a runtime that cannot be read, such as "Python 3.8". Gives null.
std::unique_ptr<Runtime> refuse_version(const Host& host, std::string_view title,
                                        std::string_view known);

}  // namespace dcprof::runtime
