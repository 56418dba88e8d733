// SPDX-License-Identifier: GPL-2.0-or-later
// Walks the tree of entries one level at a time, so that functions without samples are skipped.
#include "binary/scopes.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

namespace dcprof::binary {
namespace {

constexpr size_t kDeepestScope = 256;

/// libdw 0.188 looks in the wrong file for the target of DWARF 5's link to a shared file. GNU's
/// older form of that link has the same four bytes.
Dwarf_Die* follow(Dwarf_Attribute link, Dwarf_Die& target) {
    if (link.form == DW_FORM_ref_sup4) {
        link.form = DW_FORM_GNU_ref_alt;
    }
    return dwarf_formref_die(&link, &target);
}

}  // namespace

bool add_ranges(Dwarf_Die& entry, uint64_t base, std::vector<CodeRange>& ranges) {
    const bool is_list = base != 0 && dwarf_hasattr(&entry, DW_AT_ranges) != 0;
    Dwarf_Addr own_base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    ptrdiff_t at = 0;
    while ((at = dwarf_ranges(&entry, at, &own_base, &start, &end)) > 0) {
        const uint64_t shift = is_list && own_base == 0 ? base : 0;
        if (start < end) {
            ranges.push_back({start + shift, end + shift, dwarf_dieoffset(&entry)});
        }
    }
    return at == 0;
}

void sort_ranges(std::vector<CodeRange>& ranges, const std::function<bool(uint64_t)>& is_code) {
    std::erase_if(ranges, [&](const CodeRange& range) { return !is_code(range.start); });
    std::ranges::stable_sort(ranges, {}, &CodeRange::start);
    ranges.shrink_to_fit();
}

const CodeRange* range_at(const std::vector<CodeRange>& sorted, uint64_t address) {
    // Ranges overlap only where the linker merged equal functions, or the compiler erred.
    constexpr int kMostOverlapping = 8;
    const CodeRange* found = nullptr;
    auto range = std::ranges::upper_bound(sorted, address, {}, &CodeRange::start);
    for (int tried = 0; tried < kMostOverlapping && range != sorted.begin(); tried++) {
        if (--range; address < range->end && (found == nullptr || range->entry < found->entry)) {
            found = &*range;
        }
    }
    return found;
}

const char* text_attribute(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(&entry, name, &attribute));
}

std::optional<uint64_t> number_attribute(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value) == 0 ? std::optional(value)
                                                                              : std::nullopt;
}

bool Scopes::succeeded(int status) const {
    if (status < 0) {
        unreadable_.report(dwarf_errmsg(-1));
    }
    return status == 0;
}

void Scopes::identify(Dwarf_Die entry, Scope& scope) const {
    constexpr int kLongestChain = 8;
    const auto text = [&](unsigned name) -> const char* {
        Dwarf_Attribute attribute;
        if (dwarf_attr(&entry, name, &attribute) == nullptr) {
            return nullptr;
        }
        const char* found = dwarf_formstring(&attribute);
        succeeded(found != nullptr ? 0 : -1);
        return found;
    };
    std::optional<uint64_t> line;
    for (int step = 0; step < kLongestChain; step++) {
        for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
            if (const char* linkage = text(name)) {
                scope.name = linkage;
                return;
            }
        }
        scope.name = scope.name != nullptr ? scope.name : text(DW_AT_name);
        line = line ? line : number_attribute(entry, DW_AT_decl_line);
        Dwarf_Attribute link;
        if ((dwarf_attr(&entry, DW_AT_abstract_origin, &link) == nullptr &&
             dwarf_attr(&entry, DW_AT_specification, &link) == nullptr) ||
            !succeeded(follow(link, entry) != nullptr ? 0 : -1)) {
            break;
        }
    }
    scope.namesake = line.value_or(dwarf_dieoffset(&entry));
}

std::vector<CodeRange> Scopes::search(Dwarf_Die parent, Search what) const {
    const int wanted = what == Search::inlined ? DW_TAG_inlined_subroutine : DW_TAG_subprogram;
    const auto is_entered = [&](int tag) {
        if (what == Search::inlined) {
            return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block;
        }
        return what == Search::all_functions || tag == DW_TAG_namespace || tag == DW_TAG_module;
    };
    std::vector<CodeRange> ranges;
    std::vector<Dwarf_Die> path;
    Dwarf_Die entry;
    // A corrupt link to a sibling could lead back to entries that were seen already.
    Dwarf_Off furthest = dwarf_dieoffset(&parent);
    for (bool more = succeeded(dwarf_child(&parent, &entry)); more;) {
        const Dwarf_Off offset = dwarf_dieoffset(&entry);
        if (std::exchange(furthest, offset) >= offset) {
            unreadable_.report("its entries form a loop");
            break;
        }
        const int tag = dwarf_tag(&entry);
        if (tag == wanted) {
            succeeded(add_ranges(entry, base_, ranges) ? 0 : -1);
        }
        if (Dwarf_Die child; is_entered(tag) && path.size() < kDeepestScope &&
                             succeeded(dwarf_child(&entry, &child))) {
            path.push_back(std::exchange(entry, child));
            continue;
        }
        while (!(more = succeeded(dwarf_siblingof(&entry, &entry))) && !path.empty()) {
            entry = path.back();
            path.pop_back();
        }
    }
    sort_ranges(ranges, is_code_);
    return ranges;
}

const Scopes::Scope& Scopes::scope(Dwarf_Off offset) {
    const auto [known, is_new] = scopes_.try_emplace(offset);
    Dwarf_Die entry;
    if (is_new && dwarf_offdie(dwarf_cu_getdwarf(unit_.cu), offset, &entry) != nullptr) {
        known->second = {
            nullptr, 0, number_attribute(entry, DW_AT_call_file),
            static_cast<uint32_t>(number_attribute(entry, DW_AT_call_line).value_or(0)),
            search(entry, Search::inlined)};
        identify(entry, known->second);
    }
    return known->second;
}

std::vector<const Scopes::Scope*> Scopes::at(uint64_t address) {
    // Most functions are at the top of their unit. The rest are inside types or other functions.
    const CodeRange* range = range_at(functions_, address);
    while (range == nullptr && searched_ != Search::all_functions) {
        searched_ = searched_ == Search::nothing ? Search::outer_functions : Search::all_functions;
        functions_ = search(unit_, searched_);
        range = range_at(functions_, address);
    }
    std::vector<const Scope*> chain;
    while (range != nullptr && chain.size() < kDeepestScope) {
        chain.push_back(&scope(range->entry));
        range = range_at(chain.back()->inlined, address);
    }
    return chain;
}

}  // namespace dcprof::binary
