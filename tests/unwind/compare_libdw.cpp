// SPDX-License-Identifier: GPL-2.0-or-later
// Unwinds each stack sample of a perf.data twice, with dcprof's unwinder and with libdw's own, and
// compares them frame for frame.
//
//     perf record -o - --call-graph dwarf,65528 -- COMMAND | compare_libdw
//
// It prints "COUNT VERDICT" for each verdict below, and the place of each unexplained difference.
//
//     same         the same frames
//     popped       libdw ends early, after looking below sp for a register that is popped already
//     no-cfi       they part at a frame for which libdw has no CFI, and dcprof has a rule of
//                  its own or takes the frame pointer on other terms
//     lost-rbx     libdw ends at a frame based on rbx, which it forgets where a callee has no rule
//     for it not-code     libdw goes on to an address in no executable mapping unexplained  any
//     other difference
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "source/perfdata/reader.h"
#include "unwind/cfi.h"

namespace dcprof {
namespace {

struct NoLog final : store::BlockSink {
    void on_block(const store::Block& /*block*/) override {}
};

/// libdw's view of one process.
class Reference {
public:
    Reference(std::span<const Mapping> mappings, images::Files& files) {
        for (const Mapping& mapping : mappings) {
            if (mapping.kind == CodeKind::anonymous) {
                continue;
            }
            const images::Files::File& file = files.open(mapping.file);
            if (const auto& image = file.found.image) {
                const Offset code = first_code(*image, mapping);
                const uint64_t bias =
                    mapping.start + (code - mapping.offset) - image->info().address_of(code);
                dwfl_report_elf(dwfl_.get(), file.record.path.c_str(), file.record.path.c_str(),
                                mapping.kind == CodeKind::vdso ? copy_of(*image) : -1, bias, true);
            }
        }
        dwfl_report_end(dwfl_.get(), nullptr, nullptr);
        dwfl_attach_state(dwfl_.get(), nullptr, 1, &kThreadCallbacks, this);
    }

    /// The address by which each frame is named.
    std::vector<uint64_t> unwind(const UserState& state) {
        state_ = &state;
        looked_below_sp_ = false;
        using Found = std::vector<std::pair<uint64_t, bool>>;
        Found found;
        const auto keep = [](Dwfl_Frame* frame, void* list) -> int {
            auto& kept = *static_cast<Found*>(list);
            Dwarf_Addr pc = 0;
            bool interrupted = false;
            if (!dwfl_frame_pc(frame, &pc, &interrupted)) {
                return DWARF_CB_ABORT;
            }
            kept.emplace_back(pc, interrupted);
            return kept.size() < unwind::Unwinder::kMaxFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
        };
        dwfl_getthread_frames(dwfl_.get(), 1, keep, &found);
        std::vector<uint64_t> addresses;
        for (size_t i = 0; i < found.size(); i++) {
            // libdw also counts as interrupted the trampoline to which a signal handler returns.
            const bool is_trampoline = i > 0 && i + 1 < found.size() && found[i + 1].second;
            addresses.push_back(found[i].first - (found[i].second && !is_trampoline ? 0 : 1));
        }
        return addresses;
    }

    bool looked_below_sp() const { return looked_below_sp_; }

    std::optional<unwind::FrameRules> rules_at(uint64_t address) {
        Dwarf_Addr bias = 0;
        Dwarf_CFI* cfi = dwfl_module_eh_cfi(dwfl_addrmodule(dwfl_.get(), address), &bias);
        return unwind::FrameRules::at(cfi, address - bias);
    }

private:
    /// A mapping starts at a page, which may lie before its segment.
    static Offset first_code(const images::Image& image, const Mapping& mapping) {
        Offset first = mapping.offset;
        for (const Segment& segment : image.info().segments) {
            first = segment.offset - mapping.offset < 4096 ? segment.offset : first;
        }
        return first;
    }

    static int copy_of(const images::Image& image) {
        Fd copy(memfd_create("vdso", MFD_CLOEXEC));
        return write_fully(copy.get(), image.bytes(0, image.info().size)) ? copy.release() : -1;
    }

    static bool read(Dwfl* /*dwfl*/, Dwarf_Addr address, Dwarf_Word* word, void* argument) {
        auto& self = *static_cast<Reference*>(argument);
        const UserState& state = *self.state_;
        self.looked_below_sp_ = self.looked_below_sp_ || state.stack_address - address - 1 < 128;
        return unwind::Stack{state.stack_address, state.stack}.read(address, *word);
    }

    static bool set_registers(Dwfl_Thread* thread, void* argument) {
        const UserState& state = *static_cast<Reference*>(argument)->state_;
        dwfl_thread_state_register_pc(thread, state.pc);
        // On x86-64 the pc has a number too, by which the rule for PLT stubs refers to it.
        const bool arm64 = state.architecture == Architecture::arm64;
        return dwfl_thread_state_registers(thread, 0, arm64 ? 32 : 16, state.registers.data()) &&
               (arm64 || dwfl_thread_state_registers(thread, 16, 1, &state.pc));
    }

    static pid_t next_thread(Dwfl* /*dwfl*/, void* argument, void** thread_argument) {
        return std::exchange(*thread_argument, argument) == nullptr ? 1 : 0;
    }

    static int no_debug_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/,
                             Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                             GElf_Word /*crc*/, char** /*found*/) {
        return -1;
    }

    static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = no_debug_file};
    static constexpr Dwfl_Thread_Callbacks kThreadCallbacks{
        .next_thread = next_thread, .memory_read = read, .set_initial_registers = set_registers};

    std::unique_ptr<Dwfl, decltype(&dwfl_end)> dwfl_{dwfl_begin(&kCallbacks), &dwfl_end};
    const UserState* state_ = nullptr;
    bool looked_below_sp_ = false;
};

class Comparison final : public perf::Resolver {
public:
    using Resolver::Resolver;

    void on_sample(const perf::RawSample& sample) override {
        const process::AddressSpace& space =
            processes().thread(sample.pid, sample.tid).process->space;
        if (sample.user_state == nullptr || space.find(sample.user_state->pc) == nullptr) {
            return;
        }
        if (!std::ranges::equal(space.mappings(), mappings_)) {
            mappings_.assign(space.mappings().begin(), space.mappings().end());
            reference_.emplace(mappings_, files_);
        }
        Trace ours;
        const ThreadState thread{.pid = sample.pid, .tid = sample.tid};
        ours.thread = &thread;
        resolve_user(sample, space, false, ours);
        const std::vector<uint64_t> theirs = reference_->unwind(*sample.user_state);
        frames_ += ours.user.size();
        verdicts_[judge(ours.user, theirs, *reference_, space)]++;
    }

    /// Returns whether there were samples, and every difference is explained.
    bool print() const {
        for (const auto& [verdict, count] : verdicts_) {
            fmt::print("{} {}\n", count, verdict);
        }
        fmt::print("{} frames\n", frames_);
        return frames_ > 0 && std::ranges::none_of(verdicts_, [](const auto& verdict) {
                   return verdict.first.starts_with("unexplained");
               });
    }

private:
    static uint64_t address_of(const Frame& frame) { return frame.address - frame.back_step(); }

    std::string judge(std::span<const Frame> ours, const std::vector<uint64_t>& theirs,
                      Reference& reference, const process::AddressSpace& space) {
        const auto [our_next, their_next] = std::ranges::mismatch(ours, theirs, {}, address_of);
        if (our_next == ours.end() && their_next == theirs.end()) {
            return "same";
        }
        const Frame& last = our_next == ours.begin() ? *our_next : our_next[-1];
        if (their_next == theirs.end() && reference.looked_below_sp()) {
            return "popped";
        }
        const auto rules = reference.rules_at(address_of(last));
        if (!rules) {
            return "no-cfi";
        }
        const auto base =
            rules->cfa().empty() ? std::nullopt : unwind::as_register_offset(rules->cfa()[0]);
        if (their_next == theirs.end() && base && base->reg == DCPROF_UNWIND_X86_64_BX) {
            return "lost-rbx";
        }
        if (our_next == ours.end() && space.find(*their_next) == nullptr) {
            return "not-code";
        }
        return fmt::format("unexplained after {}+0x{:x}, from {}+0x{:x}: {} frames against {}",
                           files_.open(last.file).record.path, last.offset(),
                           files_.open(ours[0].file).record.path, ours[0].offset(), ours.size(),
                           theirs.size());
    }

    images::Files& files_ = collector().files();
    std::vector<Mapping> mappings_;
    std::optional<Reference> reference_;
    std::map<std::string, size_t> verdicts_;
    size_t frames_ = 0;
};

}  // namespace
}  // namespace dcprof

int main() {
    try {
        using namespace dcprof;
        Notices notices;
        images::ImageCache images({}, notices);
        NoLog log;
        std::optional<collect::Collector> collector;
        std::optional<Comparison> comparison;
        const auto make = [&](const Session& session) -> perf::Resolver& {
            return comparison.emplace(
                collector.emplace(collect::CollectorOptions{}, session, images, log));
        };
        source::read_perf_data(Fd(STDIN_FILENO), {}, "standard input", make, notices);
        return comparison->print() ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
