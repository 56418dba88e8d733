// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's own list of its symbols: /proc/kallsyms, or a copy of it.
#pragma once

#include <optional>
#include <string>

#include "images/file_store.h"

namespace dcprof::symbols {

struct KallsymsLine {
    uint64_t address = 0;  ///< 0 where the kernel hides it.
    bool is_code = false;
    std::string_view name;
    std::string_view owner;  ///< Such as "[ext4]" or "[bpf]"; empty for the kernel itself.

    static KallsymsLine parse(std::string_view line);
};

/// The functions of the kernel itself. They are kept by their distance from _stext, which is the
/// same at every boot, so that the cache holds one table for each build.
class KernelText {
public:
    KernelText() = default;
    static KernelText cached(images::FileStore& store, const std::string& build_id);
    void cache(images::FileStore& store, const std::string& build_id) const;

    explicit operator bool() const { return !bytes().empty(); }
    /// The distance of _text, _stext, _etext or _edata.
    std::optional<uint64_t> mark(std::string_view name) const;
    /// The code that ran at boot is freed, but the first CPU's idle task still has frames in it.
    bool is_init_text(uint64_t distance) const;
    /// Its `start` is a distance too.
    std::optional<Symbol> at(uint64_t distance) const;

private:
    friend struct Kallsyms;

    Bytes bytes() const { return blob_ ? blob_.bytes : as_bytes(own_); }

    binary::Blob blob_;
    std::string own_;
};

struct Kallsyms {
    static constexpr const char* kRunning = "/proc/kallsyms";

    /// All is empty if the file cannot be read, or hides its addresses.
    static Kallsyms read(const std::string& path);
    /// The address of _stext, or 0. It reads only the first lines, which is quick.
    static uint64_t text_start(const std::string& path);

    KernelText text;
    std::string owned_lines;  ///< Those of modules, BPF programs and trampolines.
};

std::string running_kernel_build_id();

}  // namespace dcprof::symbols
