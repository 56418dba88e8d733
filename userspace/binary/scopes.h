// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of one compilation unit and what was inlined into them, read as far as needed.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "binary/debug_sections.h"

namespace dcprof::binary {

/// Code that belongs to an entry of the debug information.
struct CodeRange {
    uint64_t start = 0;
    uint64_t end = 0;
    Dwarf_Off entry = 0;
};

/// Adds the entry's ranges. A list with no base address of its own is relative to `base`.
/// Returns false if they cannot all be read.
[[nodiscard]] bool add_ranges(Dwarf_Die& entry, uint64_t base, std::vector<CodeRange>& ranges);
/// Also drops those that begin outside code: the linker dropped their functions.
void sort_ranges(std::vector<CodeRange>& ranges, const std::function<bool(uint64_t)>& is_code);
const CodeRange* range_at(const std::vector<CodeRange>& sorted, uint64_t address);

/// Null or nothing unless the entry itself has the attribute.
const char* text_attribute(Dwarf_Die& entry, unsigned name);
std::optional<uint64_t> number_attribute(Dwarf_Die& entry, unsigned name);

class Scopes {
public:
    struct Scope {
        const char* name = nullptr;  ///< Its linkage name, if it has one.
        uint64_t namesake = 0;       ///< As in SourceFrame.
        std::optional<uint64_t> call_file;
        uint32_t call_line = 0;
        std::vector<CodeRange> inlined;
    };

    /// `base` is the address of a split unit, which only its skeleton knows; else 0.
    Scopes(Dwarf_Die unit, uint64_t base, std::function<bool(uint64_t)> is_code,
           Unreadable& unreadable)
        : unit_(unit), base_(base), is_code_(std::move(is_code)), unreadable_(unreadable) {}

    /// The function at the address, then each one that was inlined into the one before.
    std::vector<const Scope*> at(uint64_t address);

private:
    enum class Search : uint8_t { nothing, outer_functions, all_functions, inlined };

    std::vector<CodeRange> search(Dwarf_Die parent, Search what) const;
    const Scope& scope(Dwarf_Off offset);
    void identify(Dwarf_Die entry, Scope& scope) const;
    /// Takes the result of a libdw call that gives -1 for an error, and says whether it is 0.
    bool succeeded(int status) const;

    Dwarf_Die unit_;
    uint64_t base_;
    std::function<bool(uint64_t)> is_code_;
    Unreadable& unreadable_;
    Search searched_ = Search::nothing;
    std::vector<CodeRange> functions_;
    std::unordered_map<Dwarf_Off, Scope> scopes_;
};

}  // namespace dcprof::binary
