// SPDX-License-Identifier: GPL-2.0-or-later
// What the tool asks of a language's runtime in one live process. Each has a folder here and a row
// in runtimes.cpp, and nothing else knows its name.
//
// The process's memory is untrusted, and is read some time after the sample. A runtime names a
// frame only if it can show that what it reads is what ran. Else it gives Frame::unknown().
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "binary/elf_file.h"
#include "process/remote_memory.h"
#include "process/stack.h"
#include "runtime/functions.h"
#include "unwind/rows.h"

namespace dcprof::runtime {

/// The process that a runtime is in. It outlasts the runtime.
struct Host {
    uint32_t pid = 0;
    /// Reads as the process is now. Every read fails once it has ended or runs another program.
    process::MemoryReader& memory;
    Functions& functions;
    /// On the clock of the samples.
    std::function<Nanoseconds()> now;
    /// Tells the user, once for each text: of an unknown version, for example.
    std::function<void(const std::string&)> notice;
    /// Whether a thread has yet to end.
    std::function<bool(uint32_t tid)> has_thread;

    template <typename T>
    std::optional<T> read(uint64_t address) const {
        T value;
        return memory.read(address, std::as_writable_bytes(std::span(&value, 1)))
                   ? std::optional(value)
                   : std::nullopt;
    }
};

/// The runtime's own ELF file, as it is loaded there. It lasts only until attach() returns.
struct LoadedImage {
    const binary::ElfFile& file;
    uint64_t bias = 0;  ///< From its ELF addresses to those in the process.

    /// Where a symbol of its dynamic symbol table is in the process.
    std::optional<uint64_t> exported(std::string_view name) const;
    /// The same for any symbol, by a linear search. 0 if there is none.
    uint64_t find(std::string_view name) const;
};

/// One frame of a walk up the native stack.
struct Cursor {
    Nanoseconds time = 0;  ///< Of the sample.
    uint32_t tid = 0;
    const process::Stack& stack;
    uint64_t pc = 0;
    uint64_t sp = 0;
    std::optional<uint64_t> fp;
    bool is_interrupted = false;  ///< Else `pc` is a return address.
    /// As sampled, if this is the innermost frame of all; else null.
    const UserState* registers = nullptr;
    Frame frame;               ///< As native code.
    bool is_embedded = false;  ///< It is in some Kind's embedded code; else it is anonymous.
    std::span<const Mapping> mappings;

    std::optional<uint64_t> word_at(uint64_t address) const {
        uint64_t word = 0;
        return stack.read(address, word) ? std::optional(word) : std::nullopt;
    }
    /// By its DWARF number.
    std::optional<uint64_t> register_of(unsigned number) const {
        return registers != nullptr && (registers->known >> number & 1) != 0
                   ? std::optional(registers->registers.at(number))
                   : std::nullopt;
    }
    bool is_code(uint64_t address) const {
        const auto found = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
        return found != mappings.end() && found->start <= address;
    }
};

class Runtime {
public:
    virtual ~Runtime() = default;

    /// Called a few times a second, with samples or without.
    virtual void refresh() {}

    // The rest is for frames that lie on the native stack.

    /// Whether a back end that walks stacks itself must hand over a copy at anonymous code.
    virtual bool needs_stack_copies() const { return false; }

    /// For a frame in generated code. Appends what runs there, innermost first, and moves `cursor`
    /// to the caller. Gives DCPROF_UNWIND_MORE or why there is no caller; or nothing, with nothing
    /// changed, if the code is not this runtime's.
    virtual std::optional<StackEnd> step(Cursor& /*cursor*/, std::vector<Frame>& /*frames*/) {
        return std::nullopt;
    }

    /// The same where there is only an address. False if the code is not this runtime's.
    virtual bool name(const Frame& /*frame*/, uint32_t /*tid*/, Nanoseconds /*time*/,
                      std::vector<Frame>& /*frames*/) {
        return false;
    }
};

/// A row of the table.
struct Kind {
    /// A symbol that the runtime's ELF file exports, and no other file does.
    std::string_view marker;
    /// How the file's name begins if it is a library whose generated code may be sampled before its
    /// own is. It is then looked for among the process's mappings, as is the executable.
    std::string_view library;
    /// May be called before the runtime has started, or its file is relocated. Gives null, after a
    /// notice, for a version that it does not know.
    std::unique_ptr<Runtime> (*attach)(const Host& host, const LoadedImage& image) = nullptr;
    /// The ELF addresses of code in the file that step() is asked about, as if it were generated.
    binary::FileRange (*embedded_code)(const binary::ElfFile& file) = nullptr;
    /// It gives an Interpreter, and `library` is "lib" and how the name of its program begins.
    bool is_interpreter = false;
};

std::span<const Kind> kinds();

/// Null for most files. It costs a probe of the file's hash table for each kind.
const Kind* kind_of(const binary::ElfFile& file);
/// Empty for most files.
binary::FileRange embedded_code_of(const binary::ElfFile& file);

}  // namespace dcprof::runtime
