// SPDX-License-Identifier: GPL-2.0-or-later
// Rows from .sframe, the simple unwind table that GNU as writes with --gsframe. The section has a
// header, an entry for each function, and the rows of all functions.
#include "unwind/registers.h"
#include "unwind/row_sources.h"
#include "unwind/table.h"

namespace dcprof::unwind {
namespace {

struct SframeHeader {
    uint16_t magic;
    uint8_t version;
    uint8_t flags;
    uint8_t abi;
    int8_t fixed_fp_offset;
    int8_t fixed_return_offset;
    uint8_t extra_size;
    uint32_t function_count;
    uint32_t row_count;
    uint32_t rows_size;
    uint32_t functions_at;
    uint32_t rows_at;
};

struct SframeFunction {
    uint64_t start = 0;
    uint32_t size = 0;
    uint32_t row_count = 0;
    unsigned address_size = 0;  ///< 0 if its rows are of a kind that is not read.
    ByteReader rows{{}};
};

/// `size` is 1, 2 or 4.
int32_t read_signed(ByteReader& in, unsigned size) {
    return size == 1 ? in.read<int8_t>() : size == 2 ? in.read<int16_t>() : in.read<int32_t>();
}

/// `base` is the address from which its start counts.
SframeFunction read_function(uint8_t version, ByteReader& in, uint64_t base, Bytes all_rows) {
    SframeFunction function;
    function.start =
        base + static_cast<uint64_t>(version >= 3 ? in.read<int64_t>() : in.read<int32_t>());
    function.size = in.read<uint32_t>();
    function.rows = ByteReader(all_rows);
    function.rows.take(in.read<uint32_t>());
    // Version 3 has the rest before the function's rows.
    ByteReader& rest = version >= 3 ? function.rows : in;
    function.row_count = version >= 3 ? rest.read<uint16_t>() : rest.read<uint32_t>();
    const auto info = rest.read<uint8_t>();
    const bool is_flexible = version >= 3 && (rest.read<uint8_t>() & 0x1f) != 0;
    rest.take(version == 1 ? 0 : version == 2 ? 3 : 1);
    // The other kinds are for PLT stubs and signal frames, which are known by their code.
    if ((info & 0x9f) <= 2 && !is_flexible) {
        function.address_size = 1U << (info & 0xf);
    }
    return function;
}

Row read_sframe_row(dcprof_unwind_arch arch, ByteReader& in) {
    const bool is_arm64 = arch == DCPROF_UNWIND_ARM64;
    const auto info = in.read<uint8_t>();
    const bool by_sp = (info & 1) != 0;
    const unsigned count = info >> 1 & 0xf;
    std::array<int32_t, 16> offsets{};
    for (unsigned i = 0; i < count; i++) {
        offsets.at(i) = read_signed(in, 1U << (info >> 5 & 3));
    }
    Row row{.cfa_offset = offsets[0],
            .ra_offset = is_arm64 ? offsets[1] : -8,
            .rule = by_sp ? __u8{DCPROF_RULE_SP} : __u8{DCPROF_RULE_FP},
            .reg = static_cast<__u8>(by_sp ? dcprof_unwind_sp_number(arch)
                                           : dcprof_unwind_fp_number(arch))};
    if (is_arm64 && count == 1) {
        row.rule = DCPROF_RULE_LINK;
        row.ra_offset = DCPROF_UNWIND_ARM64_LR;
    }
    // On x86-64 an epilogue goes on naming the slot that it has popped.
    const int32_t fp_offset = offsets[is_arm64 ? 2 : 1];
    const bool is_saved = fp_offset != 0 && !(by_sp && int64_t{row.cfa_offset} + fp_offset < 0);
    const int64_t slot = is_saved ? (int64_t{fp_offset} - row.ra_offset) / 8 : 0;
    row.fp_slot = static_cast<__s8>(slot);
    return count == 0 ? row_with_rule(DCPROF_RULE_OUTERMOST)
           : row.fp_slot == slot && dcprof_unwind_row_valid(arch, &row)
               ? row
               : row_with_rule(DCPROF_RULE_UNKNOWN);
}

}  // namespace

std::vector<Run> sframe_runs(dcprof_unwind_arch arch, const binary::Section& section) {
    constexpr uint8_t kStartsAreRelative = 4;
    ByteReader in(section.bytes);
    const auto header = in.read<SframeHeader>();
    in.take(header.extra_size);
    ByteReader all_rows = in;
    all_rows.take(header.rows_at);
    in.take(header.functions_at);
    std::vector<Run> runs;
    if (header.magic != 0xdee2 || header.version == 0 || header.version > 3 ||
        header.abi != (arch == DCPROF_UNWIND_ARM64 ? 2 : 3)) {
        return runs;
    }
    // Functions could all claim the same rows, so it is the section's size that bounds the work.
    size_t rows_left = section.bytes.size() / 2;
    for (uint32_t number = 0; number < header.function_count && !in.failed(); number++) {
        const uint64_t into = section.bytes.size() - in.remaining();
        SframeFunction function =
            read_function(header.version, in,
                          section.address + ((header.flags & kStartsAreRelative) != 0 ? into : 0),
                          all_rows.rest());
        const uint64_t end = function.start + function.size;
        const uint64_t mask = (uint64_t{1} << 8 * function.address_size) - 1;
        for (uint32_t row = 0; row < function.row_count && mask != 0 && rows_left > 0;
             row++, rows_left--) {
            const uint64_t start =
                function.start +
                (static_cast<uint32_t>(read_signed(function.rows, function.address_size)) & mask);
            const Run run{start, end, read_sframe_row(arch, function.rows)};
            if (function.rows.failed() || start >= end || (row > 0 && start < runs.back().start)) {
                break;
            }
            if (row > 0) {
                runs.back().end = start;
            }
            runs.push_back(run);
        }
    }
    return runs;
}

}  // namespace dcprof::unwind
