// SPDX-License-Identifier: GPL-2.0-or-later
// A jit-PID.dump, which arrives in two pieces, and whose unwind information is compiled.
#include "symbols/jit_dump.h"

#include "fuzz.h"
#include "unwind/generated_rows.h"
#include "unwind/table.h"

FUZZ_TARGET(input) {
    using namespace dcprof;
    symbols::JitDump dump;
    dump.read(input.first(input.size() / 2));
    dump.read(input);
    // Any word of the file may be an address, or a time.
    for (size_t at = 0; at + 8 <= std::min<size_t>(input.size(), 1024); at++) {
        const auto address = load<uint64_t>(input.data() + at);
        const auto symbol = dump.at(address + 4, address).symbol;
        fuzz::require(!symbol || address + 4 - symbol->start < symbol->size,
                      "a symbol covers its address");
        const auto function = dump.unwinding_at(address, UINT64_MAX - 1);
        for (const unwind::Run& run : unwind::generated_runs(
                 DCPROF_UNWIND_X86_64, function ? function->eh_frame : Bytes{})) {
            fuzz::require(dcprof_unwind_row_valid(DCPROF_UNWIND_X86_64, &run.row),
                          "the rows are valid");
        }
    }
}
