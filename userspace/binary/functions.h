// SPDX-License-Identifier: GPL-2.0-or-later
// Which function lies at an ELF address: by symbols, PLT stubs, or the ranges of unwind entries.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "binary/fdes.h"
#include "binary/symbol_table.h"

namespace dcprof::binary {

/// Through such stubs a program calls into libraries. No symbol table names them.
struct PltStub {
    uint64_t start = 0;  ///< An ELF address.
    uint64_t size = 0;
    std::string_view target;  ///< Empty if `resolver` picks the target at load time.
    uint64_t resolver = 0;
};

class Functions {
public:
    /// `debug` may be null. `debug_frame` gives that section, inflated, when it is needed.
    explicit Functions(
        std::shared_ptr<ElfFile> image, const std::shared_ptr<ElfFile>& debug = {},
        std::function<Bytes()> debug_frame = [] { return Bytes{}; });

    /// Its name lies in a mapped file, or in this object until the next call.
    using Found = SymbolTable::Found;

    std::optional<Found> at(uint64_t address);

    /// Whether at() gives a function of just this range for every address in it.
    bool is_undivided(uint64_t start, uint64_t size);

    const SymbolTable& symbols() const { return symbols_; }
    bool has_local_symbols() const { return has_local_symbols_; }
    bool intact() const { return symbols_.intact(); }

private:
    struct Code {
        uint64_t address;
        const Section* section;
        bool is_plt;
    };

    std::optional<Found> stub_at(uint64_t address);
    std::vector<FdeRange> sorted_frames() const;
    std::optional<Found> unsized_at(uint64_t address, const Section* section,
                                    const std::optional<Found>& label);

    std::shared_ptr<ElfFile> image_;
    std::function<Bytes()> debug_frame_;
    std::vector<Code> code_;  ///< By address.
    SymbolTable symbols_;
    bool has_local_symbols_ = false;
    std::optional<std::vector<PltStub>> stubs_;
    std::string stub_name_;  ///< Of the last one that was found.
    std::optional<ByStart<FdeRange>> frames_;
};

/// With a copy of the name.
inline std::optional<Symbol> named(const std::optional<Functions::Found>& found) {
    return found
               ? std::optional(Symbol{std::string(text_at(found->name)), found->start, found->size})
               : std::nullopt;
}

}  // namespace dcprof::binary
