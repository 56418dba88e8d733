// SPDX-License-Identifier: GPL-2.0-or-later
// What the tool asks of a language's runtime in one live process. Each has a folder here and a row
// in runtimes.cpp, and nothing else knows its name.
//
// The process's memory is untrusted, and is read some time after the sample. A runtime names a
// frame only if it can show that what it reads is what ran. Else it gives Frame::unknown().
#pragma once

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
};

/// One frame of a walk up the native stack.
struct Cursor {
    Nanoseconds time = 0;  ///< Of the sample.
    const process::Stack& stack;
    uint64_t pc = 0;
    uint64_t sp = 0;
    std::optional<uint64_t> fp;
    bool is_interrupted = false;  ///< Else `pc` is a return address.
    /// As sampled, if this is the innermost frame of all; else null.
    const UserState* registers = nullptr;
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
    virtual bool name(const Frame& /*frame*/, Nanoseconds /*time*/,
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
};

std::span<const Kind> kinds();

/// Null for most files. It costs a probe of the file's hash table for each kind.
const Kind* kind_of(const binary::ElfFile& file);

}  // namespace dcprof::runtime
