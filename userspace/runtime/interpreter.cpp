// SPDX-License-Identifier: GPL-2.0-or-later
// A run belongs to the native frame that holds its anchor. Without anchors, the n-th run belongs to
// the n-th frame of the loop's function.
#include "runtime/interpreter.h"

#include <fmt/format.h>
#include <sys/auxv.h>

#include <algorithm>
#include <ctime>

#include "base/hash.h"

namespace dcprof::runtime {
namespace {

constexpr size_t kMostCodeBytes = 8 * kMiB;

/// A process can forge new code without end. Reading it may take a quarter of the recorder's time,
/// in bursts of up to a second.
class ReadingTime {
public:
    ReadingTime(Nanoseconds& may_read_from, Nanoseconds now) : may_read_from_(may_read_from) {
        may_read_from = std::max(may_read_from, now - std::min(now, kShare * kSecond));
    }
    ReadingTime(const ReadingTime&) = delete;
    ReadingTime& operator=(const ReadingTime&) = delete;
    ~ReadingTime() {
        if (may_read_from_ <= monotonic_now()) {
            may_read_from_ += kShare * (used() - began_);
        }
    }

private:
    static constexpr Nanoseconds kShare = 4;

    static Nanoseconds used() {
        timespec time{};
        ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return nanoseconds_of(time);
    }

    Nanoseconds& may_read_from_;
    Nanoseconds began_ = used();
};

/// One for the whole recording: a fork is sampled by its parent's layout until it has its own.
uint64_t secret_seed() {
    const auto* random = reinterpret_cast<const std::byte*>(::getauxval(AT_RANDOM));
    // A hash, since the first word is also this process's stack canary.
    return hash_pair(load<uint64_t>(random), load<uint64_t>(random + sizeof(uint64_t)));
}

/// A compiler may move a function's cold part away, which only the full symbol table tells of.
std::vector<std::pair<uint64_t, uint64_t>> ranges_of(const LoadedImage& image,
                                                     std::string_view function) {
    const binary::Section* table = image.file.section_of_type(SHT_SYMTAB);
    table = table != nullptr ? table : image.file.section_of_type(SHT_DYNSYM);
    std::vector<std::pair<uint64_t, uint64_t>> ranges;
    if (table == nullptr) {
        return ranges;
    }
    const auto& sections = image.file.sections();
    const auto names = std::ranges::find(sections, table->link, &binary::Section::index);
    for (ByteReader symbols(table->bytes); names != sections.end() && symbols.remaining() > 0;) {
        const auto symbol = symbols.read<Elf64_Sym>();
        const std::string_view name =
            ELF64_ST_TYPE(symbol.st_info) == STT_FUNC ? text_at(names->bytes, symbol.st_name) : "";
        if (name.starts_with(function) &&
            (name == function || name.substr(function.size()).starts_with(".cold"))) {
            ranges.emplace_back(image.bias + symbol.st_value, symbol.st_size);
        }
    }
    return ranges;
}

/// While a run begins, a link may be stale and lead back to it. No two runs have one anchor.
List without_cycle(List list) {
    size_t proven = 0;
    for (size_t index = 0; index < list.frames.size(); ++index) {
        const uint64_t anchor = list.frames[index].stack;
        if (anchor <= DCPROF_LIST_NO_ANCHOR) {
            continue;
        }
        if (proven != 0 && anchor == list.frames[proven - 1].stack) {
            list.frames = list.frames.first(proven);
            list.end = DCPROF_END_BAD_FRAME;
            break;
        }
        proven = index + 1;
    }
    return list;
}

/// The first frame from `first` on that has the address in its part of the stack.
std::optional<size_t> frame_that_holds(const NativeStack& native, size_t first, uint64_t address) {
    const std::span<const uint64_t> pointers =
        native.stack_pointers.first(std::min(native.stack_pointers.size(), native.frames.size()));
    for (size_t index = first; index + 1 < pointers.size(); ++index) {
        if (pointers[index] <= address && address < pointers[index + 1]) {
            return index;
        }
    }
    return std::nullopt;
}

}  // namespace

uint32_t Interpreter::Code::line_at(uint64_t position) const {
    const auto found = std::ranges::upper_bound(lines, position, {},
                                                [](auto line) { return uint64_t{line.first}; });
    return found != lines.end() ? found->second : 0;
}

Interpreter::Interpreter(const Host& host, const LoadedImage& image,
                         const dcprof_list_layout& layout, std::string_view loop,
                         std::string_view label, std::string title)
    : host_(host),
      layout_(layout),
      label_(label),
      title_(std::move(title)),
      loop_(ranges_of(image, loop)) {
    layout_.seed = secret_seed();
    if (const std::vector<Segment>& segments = image.file.segments(); !segments.empty()) {
        own_code_ = {image.bias + segments.front().address,
                     segments.back().address + segments.back().size - segments.front().address};
    }
}

Interpreter::Code* Interpreter::code_of(const dcprof_list_frame& frame) {
    auto known = codes_.find(frame.proof);
    if (known == codes_.end()) [[unlikely]] {
        const Nanoseconds now = monotonic_now();
        const ReadingTime timer(may_read_from_, now);
        FrozenMemory memory(host_.memory);
        const std::optional<Proven> proven =
            may_read_from_ <= now ? read_proven(layout_, memory, frame) : std::nullopt;
        const auto copy = std::ranges::find(copied_, frame.proof, &dcprof_list_code::proof);
        if (!proven && copy == copied_.end()) {
            return nullptr;
        }
        if (code_bytes_ > kMostCodeBytes) {
            codes_.clear();
            code_bytes_ = 0;
        }
        known = codes_
                    .emplace(frame.proof, proven ? describe(*proven, frame, &memory)
                                                 : describe(proven_by(*copy), frame, nullptr))
                    .first;
        code_bytes_ += sizeof *known;
        if (std::optional<Code>& code = known.value()) {
            code->function.image = label_;
            code_bytes_ += code->function.name.size() + code->function.file.size() +
                           std::span(code->lines).size_bytes();
        }
    }
    std::optional<Code>& code = known.value();
    return code && !code->function.name.empty() ? &*code : nullptr;
}

Frame Interpreter::frame_of(Code* code, const dcprof_list_frame& frame, uint32_t line,
                            Functions& functions) {
    if (code == nullptr) {
        // Without its address, since each would be a place of its own in the recording.
        return Frame::unknown(0, Unnamed::code_changed);
    }
    if (&functions != &host_.functions) {
        return frame_in(functions.intern(code->function), line, frame.code);
    }
    if (!code->id) {
        code->id = functions.intern(code->function);
    }
    return frame_in(*code->id, line, frame.code);
}

void Interpreter::name_calls(const List& list, const NativeStack& native, Functions& functions,
                             std::vector<Call>& calls) {
    // The state is that of all threads. The one that collects is in the interpreter's own code.
    const Frame& leaf = native.frames.front();
    if (list.state != 0 && leaf.address - own_code_.first < own_code_.second && !is_loop(leaf)) {
        calls.push_back({frame_in(functions.intern({label_, std::string(kCollecting)}), 0)});
    }
    for (const dcprof_list_frame& frame : list.frames) {
        Code* code = frame.code != 0 ? code_of(frame) : nullptr;
        if (frame.code != 0 && (code == nullptr || !code->is_hidden)) {
            const uint32_t line = code != nullptr ? line_of(*code, frame) : 0;
            calls.push_back({frame_of(code, frame, line, functions), frame.stack});
        } else if (!calls.empty() && calls.back().stack == 0) {
            calls.back().stack = frame.stack;
        }
    }
}

bool Interpreter::is_loop(const Frame& frame) const {
    return std::ranges::any_of(loop_, [&](Range range) {
        return frame.address - frame.back_step() - range.first < range.second;
    });
}

/// At the start and the end of a run there is a moment with its frame but not its loop, or the
/// reverse. So two whole stacks are matched from their roots.
void Interpreter::find_loops(const NativeStack& native, bool is_list_whole) {
    loops_.clear();
    for (size_t index = 0; index < native.frames.size(); ++index) {
        if (is_loop(native.frames[index])) {
            loops_.push_back(index);
        }
    }
    if (calls_.empty() || !is_list_whole || native.end != DCPROF_END_OUTERMOST) {
        return;
    }
    const size_t runs = 1 + std::count_if(calls_.begin(), calls_.end() - 1,
                                          [](const Call& call) { return call.stack != 0; });
    if (loops_.size() == runs + 1) {
        loops_.erase(loops_.begin());
    } else if (loops_.size() + 1 == runs) {
        loops_.insert(loops_.begin(), 0);
    }
}

StackEnd Interpreter::merge(const List& walked, const NativeStack& native, Functions& functions,
                            std::vector<Frame>& frames) {
    const List list = without_cycle(walked);
    frames.clear();
    calls_.clear();
    copied_ = list.codes;
    if (native.frames.empty()) {
        return native.end;
    }
    name_calls(list, native, functions, calls_);
    const bool is_list_whole = list.end == DCPROF_END_OUTERMOST;
    bool has_loops = false;

    const bool is_native_whole = native.end == DCPROF_END_OUTERMOST;
    size_t taken = 0;
    const auto take_native = [&](size_t end) {
        frames.insert(frames.end(), native.frames.begin() + taken,
                      native.frames.begin() + std::max(taken, end));
        taken = std::max(taken, end);
    };
    size_t run = 0;
    for (auto call = calls_.begin(); call != calls_.end(); ++run) {
        const auto last =
            std::find_if(call, calls_.end() - 1, [](const Call& one) { return one.stack != 0; });
        std::optional<size_t> loop;
        if (last->stack > DCPROF_LIST_NO_ANCHOR && !native.stack_pointers.empty()) {
            loop = frame_that_holds(native, taken, last->stack);
        } else {
            if (!std::exchange(has_loops, true)) {
                find_loops(native, is_list_whole);
            }
            loop = run < loops_.size() ? std::optional(loops_[run]) : std::nullopt;
        }
        // Where the native walk has ended early, the program's own frames go on.
        take_native(loop ? *loop + 1 : is_native_whole ? 1 : native.frames.size());
        for (; call <= last; ++call) {
            frames.push_back(call->frame);
        }
        // A loop's caller in generated code is there to give perf the same name.
        if (loop && taken < native.frames.size() && native.frames[taken].is_return_address() &&
            native.frames[taken].kind() == CodeKind::anonymous) {
            ++taken;
        }
    }
    if (is_list_whole || native.end == DCPROF_END_NOT_WALKED) {
        take_native(native.frames.size());
        return native.end;
    }
    // The native frames further out did not call the last of these.
    take_native(1);
    return list.end;
}

std::unique_ptr<Runtime> refuse_version(const Host& host, std::string_view title,
                                        std::string_view known) {
    host.notice(fmt::format("{} has only native frames: this release reads {}", title, known));
    return nullptr;
}

}  // namespace dcprof::runtime
