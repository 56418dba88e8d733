// SPDX-License-Identifier: GPL-2.0-or-later
// Single-steps a program and unwinds it at every instruction. The truth is a shadow stack, kept by
// watching calls, returns and signals go by.
//
//     single_step [--from-exec] [--red-zone] [--sources] PROGRAM [ARGUMENT]...
//
// It starts at the program's entry point, or with --from-exec at the dynamic linker's. What lies
// below sp is hidden, as in a stack copy, unless --red-zone is given. It prints the places where
// the stack was not whole, and then the totals. A stack is short if it was "cut" (marked, and true
// as far as it goes) or "skipped" one caller (of generated code that has no frame); else "wrong".
// --sources also prints the functions whose rows were derived from their instructions.
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "images/image_cache.h"
#include "process/proc_maps.h"
#include "process/remote_thread.h"
#include "unwind/unwinder.h"

namespace dcprof {
namespace {

enum class Effect : uint8_t { none, call, ret, system_call };

#if defined(__aarch64__)
constexpr unsigned kSp = 31;
constexpr unsigned kSystemCallNumber = 8;
constexpr uint64_t kSigreturn = 139;

Effect effect_of(uint64_t code) {
    const auto insn = static_cast<uint32_t>(code);
    if (insn >> 26 == 0x25 || insn >> 10 == 0x358fc0) {
        return Effect::call;
    }
    if (insn >> 16 == 0xd65f) {
        return Effect::ret;
    }
    return insn == 0xd4000001 ? Effect::system_call : Effect::none;
}

/// A step breaks the link between an exclusive load and its store, which would be tried for ever.
/// So after a store like that has failed, it is made from here. The program has one thread.
void complete_step(pid_t pid, uint64_t code) {
    const auto insn = static_cast<uint32_t>(code);
    if ((insn & 0x3fe07c00) != 0x08007c00) {
        return;
    }
    user_regs_struct state{};
    iovec place{&state, sizeof state};
    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &place);
    const auto operand = [&](unsigned shift, uint64_t as_31) {
        const unsigned reg = insn >> shift & 31;
        return reg == 31 ? as_31 : state.regs[reg];
    };
    const uint64_t address = operand(5, state.sp);
    const uint64_t value = operand(0, 0);
    long word = ptrace(PTRACE_PEEKDATA, pid, address, 0);
    std::memcpy(&word, &value, size_t{1} << (insn >> 30));
    ptrace(PTRACE_POKEDATA, pid, address, word);
    state.regs[(insn >> 16 & 31) % 31] = 0;
    ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &place);
}
#else
constexpr unsigned kSp = 7;
constexpr unsigned kSystemCallNumber = 0;
constexpr uint64_t kSigreturn = 15;

Effect effect_of(uint64_t code) {
    const auto is_prefix = [](uint8_t byte) {
        return byte >> 4 == 4 || byte == 0x3e || byte == 0x66 || byte == 0x67 || byte >> 1 == 0x79;
    };
    while (is_prefix(static_cast<uint8_t>(code))) {
        code >>= 8;
    }
    if ((code & 0xff) == 0xe8 || (code & 0x38ff) == 0x10ff) {
        return Effect::call;
    }
    if ((code & 0xff) == 0xc3) {
        return Effect::ret;
    }
    return (code & 0xffff) == 0x050f ? Effect::system_call : Effect::none;
}

void complete_step(pid_t /*pid*/, uint64_t /*code*/) {}
#endif

class AboveSp final : public process::MemoryReader {
public:
    AboveSp(pid_t pid, uint64_t sp, uint64_t hidden) : memory_(pid), sp_(sp), hidden_(hidden) {}

    bool read(uint64_t address, std::span<std::byte> into) override {
        return sp_ - address - 1 >= hidden_ && memory_.read(address, into);
    }

private:
    process::RemoteMemory memory_;
    uint64_t sp_;
    uint64_t hidden_;
};

class Stepper {
public:
    Stepper(pid_t pid, bool red_zone, bool sources)
        : pid_(pid), red_zone_(red_zone), sources_(sources) {}

    void run_to_entry_point() {
        const std::string auxv = read_text_file(fmt::format("/proc/{}/auxv", pid_)).value_or("");
        ByteReader reader(as_bytes(auxv));
        uint64_t entry = 0;
        while (entry == 0 && !reader.failed()) {
            const auto item = reader.read<Elf64_auxv_t>();
            entry = item.a_type == AT_ENTRY ? item.a_un.a_val : 0;
        }
        // An invalid instruction on both architectures, which leaves the pc on it.
        const uint64_t original = peek(entry);
        ptrace(PTRACE_POKETEXT, pid_, entry, uint64_t{0x0b0f});
        resume(PTRACE_CONT, 0);
        ptrace(PTRACE_POKETEXT, pid_, entry, original);
    }

    /// Returns whether no stack was wrong, and the program succeeded.
    bool step_to_exit() {
        read_mappings();
        UserState state = registers();
        for (int signal = 0;;) {
            check(state);
            const uint64_t code = peek(state.pc);
            const int stop = resume(PTRACE_SINGLESTEP, signal);
            if (stop == 0) {
                break;
            }
            if (signal == 0 && stop == SIGTRAP) {
                complete_step(pid_, code);
            }
            const UserState next = registers();
            if (signal != 0) {
                shadow_.push_back(state.pc);
                shadow_.push_back(return_address(next));
            } else if (next.pc != state.pc) {
                follow(effect_of(code), state, next);
            }
            signal = stop == SIGTRAP ? 0 : stop;
            state = next;
        }
        for (const auto& [place, count] : findings_) {
            fmt::print("{}: {}\n", place, count);
        }
        fmt::print("whole {} short {} wrong {}\n", whole_, short_, wrong_);
        return wrong_ == 0 && status_ == 0;
    }

private:
    uint64_t peek(uint64_t address) const { return ptrace(PTRACE_PEEKTEXT, pid_, address, 0); }

    UserState registers() const {
        const std::optional<UserState> state = process::read_registers(pid_);
        if (!state) {
            fail("cannot read the registers of {}", pid_);
        }
        return *state;
    }

    /// Returns the signal of the next stop, or 0 at the exit.
    int resume(__ptrace_request how, long signal) {
        ptrace(how, pid_, nullptr, signal);
        waitpid(pid_, &status_, 0);
        return WIFSTOPPED(status_) ? WSTOPSIG(status_) : 0;
    }

    /// At a function's first instruction.
    uint64_t return_address(const UserState& state) const {
        return state.architecture == Architecture::arm64 ? state.registers[30]
                                                         : peek(state.registers[kSp]);
    }

    void follow(Effect effect, const UserState& before, const UserState& after) {
        const bool system_call = effect == Effect::system_call;
        if (effect == Effect::call) {
            shadow_.push_back(return_address(after));
        } else if (effect == Effect::ret ||
                   (system_call && before.registers[kSystemCallNumber] == kSigreturn)) {
            shadow_.pop_back();
        } else if (system_call) {
            read_mappings();
        }
    }

    void read_mappings() {
        mappings_.clear();
        for (const auto& entry :
             process::read_maps(pid_).value_or(std::vector<process::ProcMapping>())) {
            Mapping& mapping = mappings_.emplace_back(entry.mapping);
            mapping.file = FileKey{entry.inode};
            if (mapping.kind != CodeKind::anonymous && !images_.contains(mapping.file)) {
                images_[mapping.file] =
                    mapping.kind == CodeKind::vdso
                        ? cache_.vdso().image
                        : cache_.adopt(process::open_mapped_file(pid_, entry).fd, entry.path).image;
            }
        }
    }

    void check(const UserState& state) {
        AboveSp memory(pid_, state.registers[kSp], red_zone_ ? 0 : 4096);
        std::vector<Frame> frames;
        const StackEnd end = unwinder_.unwind(state, mappings_, frames, &memory);
        if (sources_ && is_derived(frames[0])) {
            findings_["derived " + name(frames[0])]++;
        }
        const auto matches = [&](size_t skipped) {
            return std::mismatch(frames.begin() + 1, frames.end(), shadow_.rbegin() + skipped,
                                 shadow_.rend(), is_at);
        };
        const auto is_whole = [&](size_t skipped) {
            return end == DCPROF_END_OUTERMOST && skipped <= shadow_.size() &&
                   matches(skipped) == std::pair(frames.end(), shadow_.rend());
        };
        if (is_whole(0)) {
            whole_++;
            return;
        }
        const auto first_wrong = matches(0).first;
        std::string_view verdict = "wrong";
        if (first_wrong == frames.end() && is_truncated(end)) {
            verdict = "cut";
        } else if (frames[0].kind() == CodeKind::anonymous && is_whole(1)) {
            verdict = "skipped";
        }
        (verdict == "wrong" ? wrong_ : short_)++;
        findings_[fmt::format("{} after {} ({})", verdict, name(first_wrong[-1]),
                              describe(end).key)]++;
    }

    /// A handler may move the interrupted frame past the instruction that trapped.
    static bool is_at(const Frame& frame, uint64_t address) {
        return frame.address - address <= (frame.is_return_address() ? 0 : 4);
    }

    bool is_derived(const Frame& frame) {
        return frame.kind() == CodeKind::file &&
               cfi_.get(images_[frame.file])->row_at(frame.offset()).rule >= DCPROF_RULE_DERIVED;
    }

    std::string name(const Frame& frame) {
        const std::shared_ptr<images::Image> image = images_[frame.file];
        if (!image || (frame.kind() != CodeKind::file && frame.kind() != CodeKind::vdso)) {
            return "[anonymous]";
        }
        const std::optional<Symbol> symbol = image->symbol_at(frame.offset() - frame.back_step());
        return fmt::format("{} at {}+0x{:x}", symbol ? symbol->name : "",
                           base_name(image->info().path), image->info().address_of(frame.offset()));
    }

    pid_t pid_;
    bool red_zone_;
    bool sources_;
    int status_ = 0;
    Notices notices_;
    images::ImageCache cache_{{}, notices_};
    std::map<FileKey, std::shared_ptr<images::Image>> images_;
    unwind::CfiCache cfi_;
    unwind::Unwinder unwinder_{cfi_, [this](const Mapping& m) { return images_[m.file]; }};
    std::vector<Mapping> mappings_;
    std::vector<uint64_t> shadow_;
    std::map<std::string, size_t> findings_;
    size_t whole_ = 0;
    size_t short_ = 0;
    size_t wrong_ = 0;
};

int run(char** words) {
    const auto take = [&](std::string_view option) {
        const bool given = *words != nullptr && *words == option;
        words += given ? 1 : 0;
        return given;
    };
    const bool from_exec = take("--from-exec");
    const bool red_zone = take("--red-zone");
    const bool sources = take("--sources");
    if (*words == nullptr) {
        fail("usage: single_step [--from-exec] [--red-zone] [--sources] PROGRAM [ARGUMENT]...");
    }
    const pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
        execv(words[0], words);
        _exit(1);
    }
    waitpid(pid, nullptr, 0);
    ptrace(PTRACE_SETOPTIONS, pid, nullptr, PTRACE_O_EXITKILL);
    Stepper stepper(pid, red_zone, sources);
    if (!from_exec) {
        stepper.run_to_entry_point();
    }
    return stepper.step_to_exit() ? 0 : 1;
}

}  // namespace
}  // namespace dcprof

int main(int /*argc*/, char** argv) {
    try {
        return dcprof::run(argv + 1);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
