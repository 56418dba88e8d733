// SPDX-License-Identifier: GPL-2.0-or-later
// The readers of HotSpot and V8, on a real Java and a real Node that are stopped. The input says
// where a walk begins, and which of its reads go wrong and how. $NODE has to be 20, 22 or 24.
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <map>

#include "binary/symbol_table.h"
#include "fuzz.h"
#include "process/proc_maps.h"
#include "process/process_list.h"
#include "process/remote_thread.h"
#include "runtime/jvm/jvm.h"
#include "runtime/v8/v8.h"
#include "unwind/rows.h"

namespace {

using namespace dcprof;

constexpr uint64_t kPage = 4096;

/// Returns once the command has said "ready", and has been stopped.
pid_t start_parked(const char* command) {
    std::array<int, 2> ends{};
    fuzz::require(::pipe(ends.data()) == 0, "there is a pipe");
    const pid_t pid = ::fork();
    if (pid == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::dup2(ends[1], STDOUT_FILENO);
        ::dup2(ends[1], STDERR_FILENO);
        ::execl("/bin/sh", "sh", "-c", command, nullptr);
        ::_exit(1);
    }
    ::close(ends[1]);
    for (std::string said; said.find("ready") == std::string::npos;) {
        fuzz::require(::read(ends[0], &said.append(1, 0).back(), 1) == 1, "the runtime starts");
    }
    ::usleep(100'000);
    ::kill(pid, SIGSTOP);
    ::waitpid(pid, nullptr, WUNTRACED);
    return pid;
}

struct Subject {
    struct Start {
        uint64_t pc, sp, fp;
        size_t stack;
    };

    explicit Subject(const char* command) : pid(start_parked(command)) {
        fuzz::require(memory.open(pid), "its memory can be read");
        const std::vector<process::ProcMapping> entries = process::read_maps(pid).value();
        for (const process::ProcMapping& entry : entries) {
            mappings.push_back(entry.mapping);
            const auto elf = binary::ElfFile::open(entry.path);
            if (elf && !file && runtime::kind_of(*elf) != nullptr && entry.header != 0) {
                file = elf;
                bias = entry.header - elf->address_of(0).value();
                embedded = runtime::embedded_code_of(*elf);
                embedded_offset = ImageInfo{.segments = elf->segments()}.offset_of(embedded.start);
            }
        }
        for (const pid_t tid : process::threads_of(pid)) {
            process::with_thread_stopped(tid, [&](const UserState& state) {
                add_stack(state.registers[DCPROF_UNWIND_X86_64_SP] / kPage * kPage);
            });
        }
        fuzz::require(file && !starts.empty(), "it is in its own language's code");
    }

    /// A walk may begin at any word that points to the runtime's code.
    void add_stack(uint64_t address) {
        auto& [base, bytes] = stacks.emplace_back(address, std::vector<std::byte>());
        for (std::array<std::byte, kPage> page;
             bytes.size() < 16 * kPage && memory.read(base + bytes.size(), page);) {
            bytes.insert(bytes.end(), page.begin(), page.end());
        }
        for (size_t at = 8; at < bytes.size(); at += 8) {
            if (const auto pc = load<uint64_t>(&bytes[at]); frame_at(pc)) {
                starts.push_back(
                    {pc, base + at + 8, load<uint64_t>(&bytes[at - 8]), stacks.size() - 1});
            }
        }
    }

    std::optional<Frame> frame_at(uint64_t pc) const {
        const auto mapping = std::ranges::upper_bound(mappings, pc, {}, &Mapping::end);
        if (mapping == mappings.end() || mapping->start > pc) {
            return std::nullopt;
        }
        const Frame frame = Frame::in(&*mapping, pc, false);
        const bool is_embedded =
            frame.offset() - embedded_offset.value_or(0) < embedded.end - embedded.start;
        return mapping->kind == CodeKind::anonymous || is_embedded ? std::optional(frame)
                                                                   : std::nullopt;
    }

    uint64_t find(std::string_view name) {
        const auto [known, is_new] = symbols.try_emplace(std::string(name));
        return known->second =
                   is_new ? runtime::LoadedImage{*file, bias}.find(name) : known->second;
    }

    pid_t pid;
    process::LiveMemory memory;
    std::vector<Mapping> mappings;
    std::shared_ptr<binary::ElfFile> file;
    uint64_t bias = 0;
    binary::FileRange embedded;
    std::optional<Offset> embedded_offset;
    std::map<std::string, uint64_t> symbols;
    std::vector<std::pair<uint64_t, std::vector<std::byte>>> stacks;
    std::vector<Start> starts;
};

struct Damage {
    uint16_t read;
    uint16_t offset;
    /// 0: the read fails. 1: it comes from `value` bytes away. Else so many bytes of `value`.
    uint8_t how;
    std::array<std::byte, 8> value;
};

class DamagedMemory final : public process::MemoryReader {
public:
    explicit DamagedMemory(process::MemoryReader& real) : real_(real) {}

    void damage(Bytes list) {
        damages_.clear();
        reads_ = 0;
        for (ByteReader in(list); in.remaining() >= sizeof(Damage);) {
            const auto damage = in.read<Damage>();
            damages_.emplace(damage.read % 4096, damage);
        }
    }

    bool read(uint64_t address, std::span<std::byte> into) override {
        fuzz::require(into.size() <= 2 * kMiB, "each read is bounded");
        bool is_read = real_.read(address, into);
        for (auto [entry, end] = damages_.equal_range(reads_++); entry != end; ++entry) {
            const Damage& damage = entry->second;
            const size_t how = damage.how % 10;
            if (how < 2) {
                is_read =
                    how == 1 && real_.read(address + load<int16_t>(damage.value.data()), into);
            } else if (!into.empty()) {
                const std::span<std::byte> rest = into.subspan(damage.offset % into.size());
                std::copy_n(damage.value.begin(), std::min(how - 1, rest.size()), rest.begin());
            }
        }
        return is_read;
    }

private:
    process::MemoryReader& real_;
    std::multimap<size_t, Damage> damages_;
    size_t reads_ = 0;
};

}  // namespace

FUZZ_TARGET(input) {
    static Subject java("exec java -Xshare:off \"$TESTS\"/runtimes/java/Deadlock.java");
    static Subject node(
        "exec \"${NODE:-node}\" --allow-natives-syntax --sparkplug "
        "\"$TESTS\"/runtimes/node/parked.js");
    ByteReader in(input);
    const auto choices = in.read<uint8_t>();
    Subject& subject = (choices & 1) != 0 ? java : node;
    const Subject::Start start = subject.starts[in.read<uint16_t>() % subject.starts.size()];
    const uint64_t pc = start.pc + ((choices & 2) != 0 ? in.read<int32_t>() % 0x400000 : 0);

    DamagedMemory memory(subject.memory);
    memory.damage((choices & 0x1c) == 0 ? in.rest() : Bytes());
    runtime::Functions functions;
    Nanoseconds now = kSecond;
    const runtime::Host host{0,
                             memory,
                             functions,
                             [&] { return now += 1000; },
                             [](const std::string&) {},
                             [](uint32_t) { return true; }};
    const auto find = [&](std::string_view name) { return subject.find(name); };
    const auto reader =
        &subject == &java
            ? runtime::jvm::open(host, find)
            : runtime::v8::open(host, find,
                                subject.bias + subject.embedded.start - *subject.embedded_offset);
    memory.damage(in.rest());

    UserState state{.known = UINT32_MAX};
    state.registers.fill(start.fp);
    const auto& [base, bytes] = subject.stacks[start.stack];
    const process::Stack stack{base, bytes};
    std::vector<Frame> frames;
    // The second walk meets what the first has left in the caches.
    for (int walk = 0; reader && walk < 2; walk++) {
        runtime::Cursor cursor{now += kSecond, 1, stack, pc, start.sp, start.fp};
        for (int depth = 0; depth < 64 && subject.frame_at(cursor.pc); depth++) {
            cursor.is_interrupted = depth == 0 && (choices & 0x20) != 0;
            cursor.registers = cursor.is_interrupted ? &state : nullptr;
            cursor.frame = *subject.frame_at(cursor.pc);
            cursor.is_embedded = cursor.frame.kind() != CodeKind::anonymous;
            cursor.mappings = subject.mappings;
            if ((choices & 0x40) != 0 && !cursor.is_embedded) {
                reader->name(cursor.frame, 1, cursor.time, frames);
            }
            if (reader->step(cursor, frames) != DCPROF_UNWIND_MORE) {
                break;
            }
        }
        reader->refresh();
    }
    for (const Frame& frame : frames) {
        fuzz::require(frame.kind() != runtime::kNamedCode || functions.of(frame) != nullptr,
                      "a named frame has its function");
    }
}
