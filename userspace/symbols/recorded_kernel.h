// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel and the modules that a perf.data was recorded under. It has only their addresses and
// build ids, so their symbols must be found on this machine.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "binary/functions.h"
#include "images/file_finder.h"
#include "symbols/kernel_timeline.h"
#include "symbols/loaded_code.h"

namespace dcprof::symbols {

/// The kernel itself, at the place where one boot put it.
struct PlacedKernel {
    ImageInfo image{.kind = ImageKind::kernel, .path = std::string(kKernelImage)};
    uint64_t start = 0;  ///< Of _stext.
    uint64_t size = 0;
    KernelText text;
    std::unique_ptr<binary::Functions> vmlinux;  ///< In place of `text`.
    uint64_t linked_start = 0;

    /// Sets the range, and with it the image's segment.
    void place(uint64_t text_start, uint64_t text_size);
    bool holds(uint64_t address) const {
        return address - start < size || text.is_init_text(address - start);
    }
    std::optional<Symbol> at(uint64_t address) const;

    /// `owned_lines` gets the rest of /proc/kallsyms if that had to be read.
    static PlacedKernel running(images::FileStore& store, std::string& owned_lines);
};

class RecordedKernel {
public:
    RecordedKernel(images::FileFinder& finder, Session session)
        : finder_(finder), session_(std::move(session)) {}

    /// For the kernel or a module.
    void on_record(const KernelCodeRecord& record);

    const PlacedKernel& kernel();
    /// The image is null if no module is at the address, and the symbol empty if it has no name.
    KernelTimeline::Answer module_at(uint64_t address);

private:
    struct Mapped {
        std::string name;
        std::string build_id;
        uint64_t start = 0;
        uint64_t size = 0;
        uint64_t symbol_address = 0;
    };
    struct Module {
        Mapped mapped;
        std::optional<ImageInfo> image;
        SymbolRanges running;
        std::optional<binary::Functions> file;
    };

    bool use_text(KernelText text);
    bool use_running_kernel();
    bool use_vmlinux();
    void find_symbols(Module& module);

    images::FileFinder& finder_;
    Session session_;
    Mapped mapped_;  ///< Its `name` is that of the symbol.
    std::optional<PlacedKernel> kernel_;
    bool is_this_boot_ = false;
    std::map<uint64_t, Module> modules_;
    std::optional<FunctionsByModule> running_symbols_;
};

}  // namespace dcprof::symbols
