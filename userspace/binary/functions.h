// SPDX-License-Identifier: GPL-2.0-or-later
// Which function lies at an ELF address: by symbols, PLT stubs, or the ranges of unwind entries.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "binary/fdes.h"
#include "binary/plt.h"
#include "binary/symbol_table.h"

struct Dwarf;

namespace dcprof::binary {

class Functions {
public:
    /// `debug` may be null, and so may the view of .debug_frame that `debug_frame` gives.
    Functions(std::shared_ptr<ElfFile> image, const std::shared_ptr<ElfFile>& debug,
              std::function<Dwarf*()> debug_frame);

    /// Its `start` is an ELF address.
    std::optional<Symbol> at(uint64_t address);

    bool intact() const { return image_->intact() && symbols_.intact(); }

private:
    std::optional<Symbol> stub_at(uint64_t address);
    std::optional<Symbol> unsized_at(uint64_t address, const Section* section,
                                     const std::optional<SymbolTable::Found>& label);

    std::shared_ptr<ElfFile> image_;
    std::function<Dwarf*()> debug_frame_;
    std::vector<const Section*> code_;  ///< By address.
    SymbolTable symbols_;
    bool has_local_symbols_ = false;
    std::optional<std::vector<PltStub>> stubs_;
    std::optional<std::vector<FdeRange>> frames_;
};

}  // namespace dcprof::binary
