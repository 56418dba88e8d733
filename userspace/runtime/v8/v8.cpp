// SPDX-License-Identifier: GPL-2.0-or-later
// All of V8's frames are linked by the frame pointer. Compiled code is known by its address, and an
// interpreted function by the bytecode that its frame points to.
#include "runtime/v8/v8.h"

#include "binary/symbol_table.h"
#include "runtime/v8/frame_edge.h"
#include "runtime/v8/heap.h"

namespace dcprof::runtime::v8 {
namespace {

// The slots of a function's frame, in bytes below its frame pointer.
constexpr uint64_t kContextSlot = 1 * kSlot;  ///< Other frames have a number there.
constexpr uint64_t kFunctionSlot = 2 * kSlot;
constexpr uint64_t kBytecodeSlot = 4 * kSlot;
constexpr uint64_t kOffsetSlot = 5 * kSlot;

// By their DWARF numbers.
constexpr uint8_t kOffsetRegister = 9;
constexpr uint8_t kBytecodeRegister = 12;
/// Where builtins keep the return address while they move arguments.
constexpr std::array<uint8_t, 6> kReturnRegisters = {15, 2, 10, 8, 9, 3};

constexpr size_t kMostHeaps = 256;
constexpr size_t kMostKnownEdges = 64 * 1024;
constexpr int kLongestBuiltinPath = 256;
constexpr int kDeepestInlining = 64;
constexpr int kLongestPrologue = 12;
/// Baseline code begins with two moves and the call of a builtin that makes its frame.
constexpr uint64_t kBaselinePrologue = 18;

/// 0 if it is not in the frame.
uint64_t slot_of(const Cursor& cursor, uint64_t below_fp) {
    const uint64_t address = cursor.fp.value_or(0) - below_fp;
    return address >= cursor.sp ? cursor.word_at(address).value_or(0) : 0;
}

class V8 final : public Runtime {
public:
    V8(const Host& host, Layout layout, uint64_t file_start)
        : host_(host), layout_(std::move(layout)), file_start_(file_start) {}

    bool needs_stack_copies() const override { return true; }

    void refresh() override {
        for (auto heap = heaps_.begin(); heap != heaps_.end();) {
            // One that has just gone can still answer for its last samples.
            const bool was_gone = heap->second.is_gone();
            heap->second.observe();
            heap = was_gone ? heaps_.erase(heap) : std::next(heap);
        }
    }

    std::optional<StackEnd> step(Cursor& cursor, std::vector<Frame>& frames) override {
        // The thread is stopped, so its frames are as good now as they were.
        cursor.time = cursor.stack.live != nullptr ? UINT64_MAX - 1 : cursor.time;
        std::optional<StackEnd> end =
            cursor.is_embedded ? step_builtin(cursor, frames) : step_compiled(cursor, frames);
        // The frames that a deoptimisation makes have return addresses that follow no call.
        cursor.registers = nullptr;
        for (int count = 0;
             count < kDeepestInlining && end == DCPROF_UNWIND_MORE &&
             std::ranges::count(layout_.interpreter_entries, cursor.pc - shift_) != 0;
             count++) {
            end = step_interpreted(cursor, frames);
        }
        return end;
    }

    bool name(const Frame& frame, uint32_t tid, Nanoseconds time,
              std::vector<Frame>& frames) override {
        return !name_compiled(heap_of(tid), {frame.address - frame.back_step(), false, time},
                              frame.address, frames)
                    .is_foreign;
    }

private:
    Heap& heap_of(uint32_t tid) {
        if (heaps_.size() >= kMostHeaps && !heaps_.contains(tid)) {
            heaps_.erase(std::prev(heaps_.end()));
        }
        return heaps_.try_emplace(tid, host_, layout_, tid).first->second;
    }

    static Frame unknown(const Heap& heap, uint64_t pc) {
        return Frame::unknown(pc, heap.is_gone() ? Unnamed::process_gone : Unnamed::code_changed);
    }

    static Heap::Answer name_compiled(Heap& heap, const Heap::Question& question, uint64_t pc,
                                      std::vector<Frame>& frames) {
        const Heap::Answer answer = heap.ask(question);
        if (answer.code != nullptr) {
            answer.code->map->name(question.address - answer.code->found.begin, pc, frames);
        } else if (!answer.is_foreign) {
            frames.push_back(unknown(heap, pc));
        }
        return answer;
    }

    /// Version 11 has the feedback only in baseline frames, in place of the offset.
    uint64_t feedback_of(const Cursor& cursor) const {
        return slot_of(cursor, layout_.version.major > 11 ? kOffsetSlot + kSlot : kOffsetSlot);
    }

    /// For the frame at `cursor.fp`. False if that is no interpreted function's, or not yet.
    bool name_interpreted(const Cursor& cursor, std::vector<Frame>& frames) {
        const uint64_t bytecode = slot_of(cursor, kBytecodeSlot);
        const uint64_t saved = slot_of(cursor, kOffsetSlot);
        if (!is_pointer(slot_of(cursor, kContextSlot)) || !is_pointer(bytecode) || saved == 0 ||
            static_cast<uint32_t>(saved) != 0) {
            return false;
        }
        Heap& heap = heap_of(cursor.tid);
        const Heap::Code* code = heap.ask({bytecode, true, cursor.time,
                                           slot_of(cursor, kFunctionSlot), feedback_of(cursor)})
                                     .code;
        if (code == nullptr) {
            frames.push_back(unknown(heap, cursor.pc));
            return true;
        }
        // The offset counts from the pointer, and is saved in the frame only for a call.
        const uint64_t running = cursor.register_of(kOffsetRegister).value_or(0);
        const bool is_running = cursor.register_of(kBytecodeRegister) == bytecode &&
                                running + 1 >= layout_.bytecodes && running < kMiB;
        const uint64_t offset =
            std::max((is_running ? running : saved >> 32) + 1, layout_.bytecodes);
        code->map->name(offset - layout_.bytecodes, cursor.pc, frames);
        return true;
    }

    std::optional<StackEnd> step_compiled(Cursor& cursor, std::vector<Frame>& frames) {
        const uint64_t address = cursor.pc - (cursor.is_interrupted ? 0 : 1);
        FrameEdge edge =
            cursor.is_interrupted ? edge_at(host_, cursor.pc, kLongestPrologue) : FrameEdge{};
        const Heap::Question question{address, false, cursor.time, slot_of(cursor, kFunctionSlot),
                                      feedback_of(cursor)};
        const Heap::Answer answer = name_compiled(heap_of(cursor.tid), question, cursor.pc, frames);
        if (answer.is_foreign) {
            return std::nullopt;
        }
        if (cursor.is_interrupted && answer.code != nullptr &&
            answer.code->found.kind == FoundCode::Kind::baseline &&
            address - answer.code->found.begin < kBaselinePrologue) {
            edge = {FrameEdge::State::no_frame};
        }
        return leave(cursor, edge, frames);
    }

    StackEnd step_builtin(Cursor& cursor, std::vector<Frame>& frames) {
        // V8 may map its builtins a second time, to have them near its generated code.
        const uint64_t original = file_start_ + cursor.frame.offset();
        shift_ = cursor.pc - original;
        if (edges_.size() == kMostKnownEdges) {
            edges_.clear();
        }
        const auto [known, is_new] = edges_.try_emplace(original);
        if (is_new) {
            known->second = edge_at(host_, original, kLongestBuiltinPath);
        }
        const FrameEdge edge = known->second;
        const bool has_frame = edge.state == FrameEdge::State::in_frame;
        if (is_interpreter(original) && (!cursor.is_interrupted || has_frame)) {
            return step_interpreted(cursor, frames);
        }
        frames.push_back(cursor.frame);
        const StackEnd end = leave(cursor, edge, frames);
        // The handlers of bytecodes are called once, and then jump from one to the next. Until one
        // makes a frame, the registers are the interpreter's.
        const bool is_running = cursor.is_interrupted && !has_frame;
        return end == DCPROF_UNWIND_MORE && is_running && is_interpreter(cursor.pc - shift_)
                   ? step_interpreted(cursor, frames)
                   : end;
    }

    bool is_interpreter(uint64_t original) const {
        return original > layout_.interpreter_begin && original < layout_.interpreter_end;
    }

    StackEnd step_interpreted(Cursor& cursor, std::vector<Frame>& frames) {
        if (!name_interpreted(cursor, frames)) {
            frames.push_back(cursor.pc == cursor.frame.address
                                 ? cursor.frame
                                 : Frame::unknown(cursor.pc, Unnamed::anonymous_code));
        }
        return leave_frame(cursor);
    }

    bool follows_call(uint64_t pc) const {
        const uint64_t before = pc >> 47 == 0 ? read_or_zero(host_, pc - kSlot) : 0;
        // With a displacement, through a register, or through a slot at a register.
        return (before >> 24 & 0xff) == 0xe8 || (before >> 48 & 0xf8ff) == 0xd0ff ||
               (before >> 40 & 0xf8ff) == 0x50ff || (before >> 16 & 0xf8ff) == 0x90ff;
    }

    static StackEnd leave_frame(Cursor& cursor) {
        const uint64_t fp = cursor.fp.value_or(0);
        const std::optional<uint64_t> pc = cursor.word_at(fp + kSlot);
        if (fp < cursor.sp || !pc) {
            return !cursor.fp       ? DCPROF_END_NO_RULE
                   : fp < cursor.sp ? DCPROF_END_BAD_FRAME
                                    : DCPROF_END_UNREADABLE;
        }
        cursor.pc = *pc;
        cursor.sp = fp + 2 * kSlot;
        cursor.fp = cursor.word_at(fp);
        return DCPROF_UNWIND_MORE;
    }

    StackEnd leave(Cursor& cursor, FrameEdge edge, std::vector<Frame>& frames) {
        using enum FrameEdge::State;
        if (edge.state == half_frame) {
            cursor.fp = cursor.sp;
        }
        if (edge.state == in_frame || edge.state == half_frame) {
            return leave_frame(cursor);
        }
        const auto take = [&](std::optional<uint64_t> pc, uint64_t sp) {
            const bool is_taken = pc && cursor.is_code(*pc) && follows_call(*pc);
            cursor.pc = is_taken ? *pc : cursor.pc;
            cursor.sp = is_taken ? sp : cursor.sp;
            return is_taken;
        };
        const auto take_slot = [&](uint64_t slot) {
            const uint64_t address = cursor.sp + slot;
            return address < cursor.fp.value_or(UINT64_MAX) &&
                   take(cursor.word_at(address), address + kSlot);
        };
        const auto take_register = [&](uint8_t number) {
            return take(cursor.register_of(number), cursor.sp);
        };
        if (edge.state == no_frame && (take_slot(edge.return_slot) || take_slot(0))) {
            return DCPROF_UNWIND_MORE;
        }
        if (!cursor.is_interrupted) {
            return leave_frame(cursor);
        }
        if (std::ranges::any_of(kReturnRegisters, take_register) || take_slot(kSlot)) {
            return DCPROF_UNWIND_MORE;
        }
        // The frame is the caller's, whose pc is lost.
        if (is_pointer(slot_of(cursor, kContextSlot))) {
            frames.push_back(Frame::unknown(cursor.pc, Unnamed::anonymous_code));
        }
        return leave_frame(cursor);
    }

    const Host& host_;
    Layout layout_;
    uint64_t file_start_;
    uint64_t shift_ = 0;  ///< From the builtins in the file to those that were last seen to run.
    std::map<uint32_t, Heap> heaps_;  ///< By thread.
    std::unordered_map<uint64_t, FrameEdge> edges_;
};

}  // namespace

binary::FileRange builtins_of(const binary::ElfFile& file) {
    const std::optional<uint64_t> begin =
        file.architecture() == Architecture::x86_64
            ? binary::symbol_value(file, "v8_Default_embedded_blob_code_")
            : std::nullopt;
    const std::optional<uint64_t> size_at =
        begin ? binary::symbol_value(file, "v8_Default_embedded_blob_code_size_") : std::nullopt;
    if (!size_at) {
        return {};
    }
    return {*begin, *begin + ByteReader(file.bytes_from(*size_at)).read<uint32_t>()};
}

std::unique_ptr<Runtime> open(const Host& host, const SymbolFinder& find, uint64_t file_start) {
    std::optional<Layout> layout = read_layout(host, find);
    return layout ? std::make_unique<V8>(host, std::move(*layout), file_start) : nullptr;
}

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image) {
    if (image.file.architecture() != Architecture::x86_64) {
        host.notice("the functions of a JavaScript program are named only on x86-64");
        return nullptr;
    }
    const uint64_t builtins = builtins_of(image.file).start;
    const ImageInfo places{.segments = image.file.segments()};
    return open(
        host, [&](std::string_view name) { return image.find(name); },
        image.bias + builtins - places.offset_of(builtins).value_or(0));
}

Role role_of(std::string_view file, std::string_view function) {
    if (file == "[v8]") {
        return Role::machinery;
    }
    if (!starts_with_any(file, {"node", "libnode"})) {
        return Role::foreign;
    }
    if (starts_with_any(function, {"v8::internal::Heap::CollectGarbage",
                                   "v8::internal::IncrementalMarking::"})) {
        return Role::work;
    }
    return function.starts_with("Builtins_") ||
                   function.substr(0, function.find('(')).find("v8::internal::") != function.npos
               ? Role::machinery
               : Role::foreign;
}

}  // namespace dcprof::runtime::v8
