// SPDX-License-Identifier: GPL-2.0-or-later
// Checks each walk, and goes on with those that were handed over.
#include "source/bpf/walks.h"

#include "base/text.h"
#include "source/kernel_walk.h"
#include "source/perf/programs.h"

namespace dcprof::source::bpf {
namespace {

/// It begins with the raw data's own size. The kernel keeps it aligned, and so does the queue.
const dcprof_bpf_sample& head_of(const perf::RawSample& sample) {
    return *reinterpret_cast<const dcprof_bpf_sample*>(sample.raw.data() - sizeof(uint32_t));
}

const dcprof_list* list_of(const perf::RawSample& sample) {
    if (sample.raw.empty() || (head_of(sample).flags & DCPROF_BPF_LIST) == 0) {
        return nullptr;
    }
    const dcprof_bpf_sample& head = head_of(sample);
    return reinterpret_cast<const dcprof_list*>(reinterpret_cast<const std::byte*>(&head + 1) +
                                                head.list_at);
}

uint32_t table_in(uint64_t word) {
    return (word & DCPROF_BPF_WORD_VALUE) >> 32;
}

void narrow_to_32_bits(UserState& state) {
    if (state.architecture == Architecture::arm64) {
        state.architecture = Architecture::arm;
        state.known &= 0x7fff;
    } else {
        const auto wide = state.registers;
        state.architecture = Architecture::i386;
        state.registers = {wide[0], wide[2], wide[1], wide[3], wide[7], wide[6], wide[4], wide[5]};
        state.known = 0xff;
    }
    for (uint64_t& value : state.registers) {
        value &= UINT32_MAX;
    }
}

}  // namespace

void Walks::on_sample(const perf::RawSample& sample) {
    if (sample.raw.empty()) {
        return Resolver::on_sample(sample);
    }
    if (waits_ != nullptr && waits_->is_over(sample.time) &&
        !log().events()[sample.event].off_cpu) {
        return;
    }
    constexpr uint64_t kOne = live::Programs::kOutputPeriod;
    const uint64_t period = head_of(sample).period;
    perf::RawSample weighed = sample;
    weighed.period = period / kOne * sample.period + period % kOne * sample.period / kOne;
    Resolver::on_sample(weighed);
}

void Walks::on_wait(const perf::RawSample& sample, const perf::Thread& thread, Trace& trace) {
    auto end =
        load<dcprof_bpf_wait>(sample.raw.data() + sample.raw.size() - sizeof(dcprof_bpf_wait));
    const bool is_waker = log().events()[sample.event].name == kWakeUpEvent;
    if (is_waker && collector().kernel().is_in_fault(sample.kernel_chain)) {
        end.wait.flags &= ~DCPROF_WAIT_BY_INTERRUPT;
    }
    const bool is_followed = !is_waker || (waits_->is_target(sample.pid, sample.tid) &&
                                           (end.wait.flags & DCPROF_WAIT_BY_INTERRUPT) == 0);
    ThreadState state = *trace.thread;
    state.name = text_at(std::as_bytes(std::span(end.name)));
    // A thread that has exited has lost its number, and may yet be preempted.
    state.tid = is_waker ? state.tid : end.wait.tid;
    trace.thread = &state;
    trace.kernel = sample.kernel_chain;
    if (is_followed) {
        resolve(sample, *thread.process, trace);
    }
    // Without whole stacks its chain is the kernel's alone, and has not been cut.
    if (head_of(sample).end == DCPROF_END_NOT_WALKED && trace.user.empty()) {
        trace.end = DCPROF_END_NOT_WALKED;
    }
    is_waker ? waits_->on_waker(trace, end.wait) : waits_->on_wait(trace, end.wait);
}

void Walks::resolve_user(const perf::RawSample& sample, const process::AddressSpace& space,
                         bool in_system_call, Trace& trace) {
    lists_.begin(list_of(sample));
    resolve_native(sample, space, in_system_call, trace);
    lists_.finish(trace);
}

void Walks::resolve_native(const perf::RawSample& sample, const process::AddressSpace& space,
                           bool in_system_call, Trace& trace) {
    if (sample.raw.empty() || head_of(sample).end == DCPROF_END_NOT_WALKED) {
        return Resolver::resolve_user(sample, space, in_system_call, trace);
    }
    const dcprof_bpf_sample& head = head_of(sample);
    const std::span words(reinterpret_cast<const uint64_t*>(&head + 1), head.words);
    trace.end = place_frames(words, space);
    if ((head.flags & DCPROF_BPF_AFTER_SYSCALL) != 0 && trace.end == DCPROF_UNWIND_MORE) {
        trace.end = settle_leaf(sample.kernel_chain, space);
    }
    if (trace.end == DCPROF_UNWIND_MORE) [[likely]] {
        const auto* stack = reinterpret_cast<const dcprof_stack*>(words.data() + words.size());
        trace.end = (head.flags & DCPROF_BPF_COPY) != 0 ? finish_walk(head, *stack, space, trace)
                                                        : end_for_user(head.end, false);
    }
    trace.user = walked_;
}

/// The one frame lies just after arm64's `svc`, and belongs on it if the thread is in that call.
StackEnd Walks::settle_leaf(std::span<const uint64_t> chain, const process::AddressSpace& space) {
    constexpr uint64_t kSvcBytes = 4;
    if (collector().kernel().begins_with_system_call(chain)) {
        const uint64_t address = walked_.back().address - kSvcBytes;
        walked_.back() = Frame::in(space.find(address), address, false);
    } else if (!collector().kernel().begins_with_exception(chain)) {
        walked_.clear();
        return end_for_user(DCPROF_END_SWITCHED, false);
    }
    return DCPROF_UNWIND_MORE;
}

uint32_t Walks::table_for(const Mapping& mapping) {
    uint32_t table = tables_.table_for(mapping);
    if (table == DCPROF_BPF_MISSING && has_image(mapping.kind)) {
        collector().files().open(mapping.file);
        table = tables_.table_for(mapping);
    }
    return table;
}

bool Walks::is_stepped_rightly(const Mapping& mapping, uint64_t table_word) {
    const uint32_t table = table_in(table_word);
    if (table == DCPROF_BPF_MISSING) {
        return true;
    }
    if (table == table_for(mapping) && (table == DCPROF_BPF_GENERATED ||
                                        static_cast<uint32_t>(table_word) ==
                                            static_cast<uint32_t>(mapping.start - mapping.offset)))
        [[likely]] {
        return true;
    }
    tables_.withdraw(table);
    return false;
}

/// For a frame that lies in `found`, or in no mapping, and was stepped from by another's table.
void Walks::cut_at(uint64_t word, const Mapping* found, uint64_t table_word) {
    const uint64_t address = word & DCPROF_BPF_WORD_VALUE;
    const bool is_return_address = (word & DCPROF_BPF_WORD_EXACT) == 0;
    // A file that could not be read has a reason of its own, and no name anyway.
    if (found != nullptr && has_image(found->kind) &&
        !collector().files().open(found->file).found.image) {
        walked_.push_back(Frame::in(found, address, is_return_address));
    } else if (walked_.empty() || table_in(table_word) != DCPROF_BPF_MISSING) {
        // Else neither side has a mapping for the word, and it was no return address.
        walked_.push_back(Frame::in(nullptr, address, is_return_address));
    }
}

StackEnd Walks::place_frames(std::span<const uint64_t> words, const process::AddressSpace& space) {
    walked_.resize(words.size());
    Frame* next = walked_.data();
    uint64_t table_word = 0;
    for (auto word = words.begin(); word != words.end();) {
        if ((*word & DCPROF_BPF_WORD_TABLE) != 0) {
            table_word = *word++;
            continue;
        }
        const uint64_t address = *word & DCPROF_BPF_WORD_VALUE;
        const bool is_return_address = (*word & DCPROF_BPF_WORD_EXACT) == 0;
        const Mapping* found = space.find(address - (is_return_address ? 1 : 0));
        if (found == nullptr || !is_stepped_rightly(*found, table_word)) [[unlikely]] {
            walked_.resize(next - walked_.data());
            cut_at(*word, found, table_word);
            return DCPROF_END_UNRESOLVED;
        }
        *next++ = Frame::in(found, address, is_return_address);

        // Its callers in the same mapping. A word with a flag is no address in any.
        const Frame first = Frame::in(found, found->start, true);
        const uint64_t size = found->end - found->start;
        for (++word; word != words.end() && *word - 1 - first.address < size; ++word) {
            *next++ = {*word, first.file, first.place + (*word - first.address)};
        }
    }
    walked_.resize(next - walked_.data());
    return DCPROF_UNWIND_MORE;
}

StackEnd Walks::finish_walk(const dcprof_bpf_sample& head, const dcprof_stack& stack,
                            const process::AddressSpace& space, const Trace& trace) {
    const Frame last = walked_.back();
    walked_.pop_back();
    UserState state = state_in_copy(stack, last);
    if ((stack.flags & DCPROF_STACK_TRIMMED) != 0) {
        log().count(Counter::stacks_trimmed, 1);
    }
    if ((head.flags & DCPROF_BPF_32BIT) != 0) {
        narrow_to_32_bits(state);
    } else if (head.missing_file != 0) {
        has_found_tables_ |= tables_.assign(
            head.missing_file, table_for(*space.find(last.address - last.back_step())));
    }
    return collector().unwind(trace, state, space.mappings(), walked_, lists_.stack_pointers());
}

}  // namespace dcprof::source::bpf
