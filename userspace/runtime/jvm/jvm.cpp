// SPDX-License-Identifier: GPL-2.0-or-later
// Steps through the VM's frames, and names them.
//
// A compiled method's frame has a fixed size, and its rbp may hold anything. The interpreter keeps
// a frame pointer. A stub may do either, or have no frame, so its caller has to be recognised.
#include "runtime/jvm/jvm.h"

#include "runtime/jvm/edges.h"
#include "runtime/jvm/scopes.h"

namespace dcprof::runtime::jvm {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);

// The slots of an interpreted frame, in bytes below its frame pointer.
constexpr uint64_t kSenderSpSlot = 1 * kWord;
constexpr uint64_t kMethodSlot = 3 * kWord;
constexpr uint64_t kPoolCacheSlot = 6 * kWord;
constexpr uint64_t kBytecodeSlot = 8 * kWord;

constexpr uint64_t kLargestStubFrame = 16 * kKiB;

/// For a VM that has started.
class Walker {
public:
    Walker(const Host& host, const Layout& layout);

    bool contains(uint64_t address) const { return code_.contains(address); }
    void refresh() { reuse_.observe(); }

    // As those of a Runtime, for an address that it contains.
    StackEnd step(Cursor& cursor, std::vector<Frame>& frames);
    void name(const Frame& frame, Nanoseconds time, std::vector<Frame>& frames);

private:
    struct Caller {
        uint64_t pc = 0;
        uint64_t sp = 0;
        std::optional<uint64_t> fp;
    };

    Blob* enter(uint64_t address, Nanoseconds time);
    Frame unknown(uint64_t pc) const;

    StackEnd step_interpreted(Cursor& cursor, std::vector<Frame>& frames);
    void name_interpreted(const Cursor& cursor, uint64_t fp, std::vector<Frame>& frames);
    void name_entered(const Cursor& cursor, std::optional<uint64_t> method,
                      std::vector<Frame>& frames);
    StackEnd step_compiled(Blob& blob, Cursor& cursor, std::vector<Frame>& frames);
    StackEnd step_stub(const Blob& blob, Cursor& cursor);

    static std::optional<Caller> follow(const Cursor& cursor, const Way& way);
    /// Takes the first of the ways that leads to a likely caller.
    StackEnd try_ways(Cursor& cursor, std::span<const Way> ways);
    bool is_likely(const Caller& caller, const Cursor& callee);
    bool follows_call(uint64_t pc) const;
    static StackEnd enter_caller(Cursor& cursor, const std::optional<Caller>& caller);

    const Host& host_;
    Layout layout_;
    Reuse reuse_;
    Methods methods_;
    CodeCache code_;
    Scopes scopes_;
    std::optional<InterpreterEdges> edges_;
    uint64_t call_stub_return_ = 0;
    uint64_t return_barrier_ = 0;
};

Walker::Walker(const Host& host, const Layout& layout)
    : host_(host),
      layout_(layout),
      reuse_(host, layout_),
      methods_(host, layout_, reuse_),
      code_(host, layout_, reuse_),
      scopes_(host, layout_, code_, methods_) {}

Blob* Walker::enter(uint64_t address, Nanoseconds time) {
    code_.trim();
    reuse_.observe_after(time);
    Blob* blob = code_.at(address, time);
    if (!edges_ && blob != nullptr && blob->kind != Blob::Kind::stubs) {
        // Java runs, so all that it needs has been generated.
        edges_.emplace(host_, layout_);
        return_barrier_ = read_or_zero(host_, layout_.symbols.return_barrier);
    }
    if (call_stub_return_ == 0) {
        call_stub_return_ = read_or_zero(host_, layout_.call_stub_return);
    }
    return blob;
}

Frame Walker::unknown(uint64_t pc) const {
    return Frame::unknown(pc, reuse_.is_gone() ? Unnamed::process_gone : Unnamed::code_changed);
}

void Walker::name(const Frame& frame, Nanoseconds time, std::vector<Frame>& frames) {
    const uint64_t address = frame.address - frame.back_step();
    Blob* blob = enter(address, time);
    if (blob != nullptr && blob->kind != Blob::Kind::method) {
        frames.push_back(frame_in(code_.stub_at(*blob, address), 0, frame.address));
    } else if (blob == nullptr ||
               !scopes_.name(*blob, frame.address, frame.is_return_address(), time, frames)) {
        frames.push_back(unknown(frame.address));
    }
}

StackEnd Walker::step(Cursor& cursor, std::vector<Frame>& frames) {
    // The thread is stopped, so its frames are as good now as they were.
    if (cursor.stack.live != nullptr) {
        reuse_.observe();
        cursor.time = host_.now();
    }
    // Not the byte before: the VM sends returns to the first byte of some stubs.
    Blob* blob = enter(cursor.pc, cursor.time);
    if (blob == nullptr) {
        frames.push_back(unknown(cursor.pc));
        return DCPROF_END_UNRESOLVED;
    }
    if (blob->kind == Blob::Kind::interpreter) {
        return step_interpreted(cursor, frames);
    }
    if (blob->kind == Blob::Kind::method) {
        return step_compiled(*blob, cursor, frames);
    }
    frames.push_back(frame_in(code_.stub_at(*blob, cursor.pc), 0, cursor.pc));
    return step_stub(*blob, cursor);
}

void Walker::name_interpreted(const Cursor& cursor, uint64_t fp, std::vector<Frame>& frames) {
    const Method* method = methods_.at(cursor.word_at(fp - kMethodSlot).value_or(0), cursor.time);
    if (method == nullptr || cursor.word_at(fp - kPoolCacheSlot) != method->identity.pool_cache) {
        return frames.push_back(unknown(cursor.pc));
    }
    // r13 has the bytecode that runs, and is saved in the frame only for a call.
    uint64_t index = cursor.register_of(kR13).value_or(0) - method->bytecodes;
    if (index >= method->identity.code_size) {
        index = cursor.word_at(fp - kBytecodeSlot).value_or(0) - method->bytecodes;
    }
    const uint32_t line = index < method->identity.code_size ? method->line_at(index) : 0;
    frames.push_back(frame_in(method->function, line, cursor.pc));
}

void Walker::name_entered(const Cursor& cursor, std::optional<uint64_t> method,
                          std::vector<Frame>& frames) {
    const Method* found = method ? methods_.at(*method, cursor.time) : nullptr;
    frames.push_back(found != nullptr ? frame_in(found->function, 0, cursor.pc)
                                      : unknown(cursor.pc));
}

StackEnd Walker::step_interpreted(Cursor& cursor, std::vector<Frame>& frames) {
    using enum InterpreterEdges::Part;
    const InterpreterEdges::Edge* edge = edges_ ? edges_->at(cursor.pc) : nullptr;
    if (edge != nullptr && edge->part != entry &&
        (cursor.is_interrupted || edge->part == after_frame)) {
        // An intrinsic may have aligned the stack for a call.
        std::array ways{edge->way, edge->way, edge->way, edge->way};
        for (size_t index = 0; index < ways.size(); index++) {
            ways.at(index).return_slot += index * kWord;
            ways.at(index).sp_register =
                cursor.is_interrupted ? edge->way.sp_register : kNoRegister;
        }
        const Cursor callee = cursor;
        const StackEnd end = try_ways(cursor, ways);
        if (edge->part == before_frame) {
            name_entered(callee, callee.register_of(kRbx), frames);
        } else if (end != DCPROF_UNWIND_MORE) {
            frames.push_back(unknown(callee.pc));
        }
        return end;
    }
    const uint64_t fp = cursor.fp.value_or(0);
    const std::optional<uint64_t> pc = cursor.word_at(fp + kWord);
    const std::optional<uint64_t> sp = cursor.word_at(fp - kSenderSpSlot);
    if (!pc || !sp || fp <= cursor.sp || *sp <= fp) {
        frames.push_back(Frame::unknown(cursor.pc, Unnamed::anonymous_code));
        return fp > cursor.sp && !pc ? DCPROF_END_UNREADABLE : DCPROF_END_BAD_FRAME;
    }
    if (edge != nullptr && cursor.is_interrupted && fp - cursor.sp < kBytecodeSlot) {
        name_entered(cursor,
                     fp - cursor.sp < kMethodSlot ? cursor.register_of(kRbx)
                                                  : cursor.word_at(fp - kMethodSlot),
                     frames);
    } else {
        name_interpreted(cursor, fp, frames);
    }
    return enter_caller(cursor, Caller{*pc, *sp, cursor.word_at(fp)});
}

StackEnd Walker::step_compiled(Blob& blob, Cursor& cursor, std::vector<Frame>& frames) {
    const Blob::Header& header = blob.header;
    uint64_t pc = cursor.pc;
    bool is_return_address = !cursor.is_interrupted;
    if (pc == header.deopt || pc == header.deopt_mh) {
        const uint64_t original = cursor.word_at(cursor.sp + header.original_pc).value_or(0);
        pc = blob.covers(original) ? original : pc;
        is_return_address = true;
    }
    if (!scopes_.name(blob, pc, is_return_address, cursor.time, frames)) {
        frames.push_back(unknown(cursor.pc));
    }
    if (header.frame_bytes < 2 * kWord) {
        return step_stub(blob, cursor);  // One of the methods that link method handles.
    }
    const Way whole = Way::out_of(header.frame_bytes);
    if (is_return_address) {
        return enter_caller(cursor, follow(cursor, whole));
    }
    // Code may push a word or two for a moment. A call passes through a stub at the end of its own
    // method, and so does a return that polls, after the frame has gone.
    const std::array ways{way_at_edge(host_, blob, pc).value_or(whole),
                          Way::out_of(header.frame_bytes + kWord),
                          Way::out_of(header.frame_bytes + 2 * kWord), Way{}};
    const bool is_calling =
        pc >= header.stubs && blob.covers(cursor.word_at(cursor.sp).value_or(0));
    return try_ways(cursor, std::span(ways).subspan(is_calling ? 1 : 0));
}

StackEnd Walker::step_stub(const Blob& blob, Cursor& cursor) {
    const Blob::Header& header = blob.header;
    if (cursor.pc == return_barrier_) {
        return DCPROF_END_NO_RULE;  // The callers of a virtual thread are still in the heap.
    }
    const uint64_t to_fp = cursor.fp.value_or(0) - cursor.sp;
    const Way by_fp = Way::out_of(to_fp + 2 * kWord);
    if (cursor.pc == call_stub_return_) {
        return cursor.fp >= cursor.sp ? enter_caller(cursor, follow(cursor, by_fp))
                                      : DCPROF_END_BAD_FRAME;
    }
    std::vector<Way> ways;
    const bool has_size = header.frame_bytes >= 2 * kWord;
    if (cursor.is_interrupted) {
        if (const std::optional<Way> way = way_at_edge(host_, blob, cursor.pc)) {
            ways.push_back(*way);
        }
        // On the way into the interpreter, the return address moves below the arguments.
        if (blob.kind == Blob::Kind::adapters) {
            ways.insert(ways.end(), {{.sp_register = kR13}, {}, {0, {}, kRax, kR13}});
        }
        ways.emplace_back();
    }
    if (has_size) {
        ways.push_back(Way::out_of(header.frame_bytes));
    }
    // A frame pointer that is the caller's would skip the caller. But then the stub has no frame,
    // or has only pushed a few registers, and the return address is nearer than that.
    constexpr uint64_t kMostPushed = 4 * kWord;
    for (uint64_t slot = kWord; cursor.is_interrupted && slot <= std::min(kMostPushed, to_fp);
         slot += kWord) {
        ways.push_back({slot});
    }
    if (to_fp < kLargestStubFrame) {
        // The barrier at a method's entry pushes a word before it makes its frame.
        ways.insert(ways.end(), {by_fp, {by_fp.return_slot + kWord, by_fp.fp_slot}});
    }
    return try_ways(cursor, ways);
}

std::optional<Walker::Caller> Walker::follow(const Cursor& cursor, const Way& way) {
    const uint64_t slot = cursor.sp + way.return_slot;
    const std::optional<uint64_t> pc =
        way.pc_register != kNoRegister ? cursor.register_of(way.pc_register) : cursor.word_at(slot);
    const std::optional<uint64_t> sp =
        way.sp_register != kNoRegister ? cursor.register_of(way.sp_register) : slot + kWord;
    if (!pc || !sp) {
        return std::nullopt;
    }
    return Caller{*pc, *sp, way.fp_slot ? cursor.word_at(cursor.sp + *way.fp_slot) : cursor.fp};
}

StackEnd Walker::try_ways(Cursor& cursor, std::span<const Way> ways) {
    for (const Way& way : ways) {
        const std::optional<Caller> caller = follow(cursor, way);
        if (caller && is_likely(*caller, cursor)) {
            return enter_caller(cursor, caller);
        }
    }
    return DCPROF_END_NO_RULE;
}

/// HotSpot calls by a displacement or through a register.
bool Walker::follows_call(uint64_t pc) const {
    const uint64_t before = read_or_zero(host_, pc - kWord);
    return (before >> 24 & 0xff) == 0xe8 || (before >> 48 & 0xf8ff) == 0xd0ff;
}

/// Whether the place follows a call, and its own frame ends in a return address.
bool Walker::is_likely(const Caller& caller, const Cursor& callee) {
    const auto returns_to_java = [&](uint64_t slot) {
        const std::optional<uint64_t> pc = callee.word_at(slot);
        return !pc || code_.contains(*pc);
    };
    const uint64_t fp = caller.fp.value_or(0);
    if (caller.sp < callee.sp || caller.sp - callee.sp > kMiB) {
        return false;
    }
    if (!code_.contains(caller.pc)) {
        // The VM calls a few stubs itself. Its code lies below its variables.
        constexpr uint64_t kLargestLibrary = 64 * kMiB;
        return layout_.code_low - caller.pc < kLargestLibrary && follows_call(caller.pc);
    }
    if (caller.pc == call_stub_return_ || caller.pc == return_barrier_) {
        return caller.pc == return_barrier_ || fp > caller.sp;
    }
    const Blob* blob = code_.at(caller.pc, callee.time);
    if (blob == nullptr) {
        return false;
    }
    const Blob::Header& header = blob->header;
    switch (blob->kind) {
    case Blob::Kind::interpreter:
        return fp > caller.sp && fp - caller.sp < kMiB && returns_to_java(fp + kWord);
    case Blob::Kind::method:
        // The handler of a poll returns to the poll, which follows no call.
        return (!callee.is_interrupted || caller.pc == header.deopt ||
                caller.pc == header.deopt_mh || follows_call(caller.pc)) &&
               returns_to_java(caller.sp + header.frame_bytes - kWord);
    default:
        return follows_call(caller.pc);
    }
}

StackEnd Walker::enter_caller(Cursor& cursor, const std::optional<Caller>& caller) {
    if (!caller) {
        return DCPROF_END_UNREADABLE;
    }
    cursor.pc = caller->pc;
    cursor.sp = caller->sp;
    cursor.fp = caller->fp;
    return DCPROF_UNWIND_MORE;
}

/// Waits for the VM to start.
class Jvm final : public Runtime {
public:
    Jvm(const Host& host, const SymbolFinder& find) : host_(host), symbols_(find) { start(); }

    bool needs_stack_copies() const override { return !is_refused_; }

    void refresh() override {
        if (walker_) {
            walker_->refresh();
        } else {
            start();
        }
    }

    std::optional<StackEnd> step(Cursor& cursor, std::vector<Frame>& frames) override {
        return owns(cursor.pc, cursor.time) ? std::optional(walker_->step(cursor, frames))
                                            : std::nullopt;
    }

    bool name(const Frame& frame, uint32_t /*tid*/, Nanoseconds time,
              std::vector<Frame>& frames) override {
        if (!owns(frame.address, time)) {
            return false;
        }
        walker_->name(frame, time, frames);
        return true;
    }

private:
    bool owns(uint64_t address, Nanoseconds time) {
        if (!walker_ && time >= tried_at_) {
            start();
        }
        return walker_ && walker_->contains(address);
    }

    /// Each try reads the tables, and a program may load the library and never start a VM.
    void start() {
        constexpr int kEagerTries = 16;
        constexpr Nanoseconds kLateInterval = 5 * kSecond;
        const Nanoseconds now = host_.now();
        if (is_refused_ || (tries_ >= kEagerTries && now - tried_at_ < kLateInterval)) {
            return;
        }
        tries_++;
        tried_at_ = now;
        const LayoutResult result = read_layout(host_, symbols_);
        if (result.layout) {
            walker_.emplace(host_, *result.layout);
        } else if (!result.refusal.empty()) {
            is_refused_ = true;
            host_.notice("the methods of a Java VM are not named: " + result.refusal);
        }
    }

    const Host& host_;
    Symbols symbols_;
    std::optional<Walker> walker_;
    bool is_refused_ = false;
    int tries_ = 0;
    Nanoseconds tried_at_ = 0;
};

}  // namespace

std::unique_ptr<Runtime> open(const Host& host, const SymbolFinder& find) {
    return std::make_unique<Jvm>(host, find);
}

std::unique_ptr<Runtime> attach(const Host& host, const LoadedImage& image) {
    if (image.file.architecture() != Architecture::x86_64) {
        host.notice("the methods of a Java VM are named only on x86-64");
        return nullptr;
    }
    return open(host, [&](std::string_view name) { return image.find(name); });
}

}  // namespace dcprof::runtime::jvm
