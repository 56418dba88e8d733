// SPDX-License-Identifier: GPL-2.0-or-later
// Code that was loaded into the running kernel: modules, BPF programs and trampolines.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "symbols/kallsyms.h"

namespace dcprof::symbols {

struct LoadedModule {
    std::string name;  ///< As "[ext4]".
    uint64_t start = 0;
    uint64_t size = 0;
    uint64_t instance = 0;  ///< Differs each time that it is loaded.
    bool initialising = false;

    /// Its `segments` lead from an address to one in the .text of its file, if root asks.
    ImageInfo image() const;
    bool operator==(const LoadedModule&) const = default;
};

std::vector<LoadedModule> loaded_modules();

using FunctionsByModule = std::map<std::string, std::vector<Symbol>>;

/// The functions of these modules, which are all that are loaded. They come from the cache for as
/// long as no module comes or goes. `owned_lines` are those of /proc/kallsyms, if it was just read.
FunctionsByModule module_functions(images::FileStore& store,
                                   const std::vector<LoadedModule>& modules,
                                   std::string owned_lines = {});

/// The BPF programs and trampolines that there are now.
std::vector<Symbol> generated_kernel_code();

}  // namespace dcprof::symbols
