// SPDX-License-Identifier: GPL-2.0-or-later
// The heap of any process that runs one of Debian's interpreters: its lists, code and line tables.
#include "fuzz.h"
#include "runtime/interpreter.h"

using namespace dcprof;

namespace {

/// The input over and over, so that most pointers lead somewhere. The file's constants are true.
class Heap final : public process::MemoryReader {
public:
    Heap(Bytes input, const binary::ElfFile& file) : input_(input), file_(file) {}

    bool read(uint64_t address, std::span<std::byte> into) override {
        const binary::Section& constants = *file_.section(".rodata");
        while (!into.empty()) {
            const Bytes from = constants.covers(address)
                                   ? constants.bytes.subspan(address - constants.address)
                                   : input_.subspan(address % input_.size());
            const size_t count = std::min(from.size(), into.size());
            std::memcpy(into.data(), from.data(), count);
            into = into.subspan(count);
            address += count;
        }
        return address >> 60 != 15 && --reads_left_ > 0;
    }

private:
    Bytes input_;
    const binary::ElfFile& file_;
    int reads_left_ = 2000;  ///< Then it has ended. A cycle of threads would take most of the time.
};

}  // namespace

FUZZ_TARGET(input) {
    static const std::array files = {
        binary::ElfFile::open("/usr/bin/python3"), binary::ElfFile::open("/usr/bin/php"),
        binary::ElfFile::open("/usr/bin/perl"),
        binary::ElfFile::open("/usr/lib/x86_64-linux-gnu/libruby-3.1.so.3.1")};
    if (input.size() < 256) {
        return;
    }
    const auto& file = files[static_cast<size_t>(input.back()) % files.size()];
    fuzz::require(file != nullptr, "scripts/setup has installed the interpreter");
    Heap heap(input.first(input.size() / 8 * 8), *file);
    runtime::Functions functions;
    const runtime::Host host{1, heap, functions, {}, [](const std::string& /*text*/) {}};
    const auto found = runtime::kind_of(*file)->attach(host, {*file});
    fuzz::require(found != nullptr, "its version is known");
    auto& interpreter = dynamic_cast<runtime::Interpreter&>(*found);

    constexpr size_t kMostFrames = 8;
    std::vector<dcprof_list_frame> raw;
    const auto list = runtime::walk_list(interpreter.layout(), heap, load<uint64_t>(input.data()),
                                         true, kMostFrames, raw);
    if (list) {
        const std::array<Frame, 3> native{};
        const std::array<uint64_t, 3> stack_pointers{0, 256, 512};
        std::vector<Frame> frames;
        interpreter.merge(*list, {native, stack_pointers, DCPROF_END_OUTERMOST}, functions, frames);
        fuzz::require(!frames.empty() && frames.front().kind() != runtime::kNamedCode,
                      "the innermost frame stays native");
        fuzz::require(frames.size() <= native.size() + kMostFrames + 1, "no frame is made up");
    }
}
