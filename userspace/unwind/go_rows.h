// SPDX-License-Identifier: GPL-2.0-or-later
// Rows for Go code, from the runtime's own table.
#pragma once

#include <map>
#include <optional>

#include "images/image.h"
#include "runtime/go/table.h"
#include "unwind/run.h"

namespace dcprof::unwind {

class GoRows {
public:
    /// The image has a Go table.
    GoRows(dcprof_unwind_arch arch, images::Image& image)
        : arch_(arch), image_(image), table_(*image.go_table()) {}

    /// Nothing outside Go's code.
    std::optional<Run> run_at(uint64_t address);

    /// Before Go 1.21, some of the runtime's assembly on x86-64 makes no frame, so a chain of
    /// frame pointers leaves out its caller. This gives the return address into that caller, if it
    /// can be only one. The ELF addresses are in that function, in its callee, and the return
    /// address that does follow in the chain.
    std::optional<uint64_t> hidden_caller(uint64_t in_switch, uint64_t in_callee, uint64_t outer);

private:
    using Function = go::Table::Function;

    struct CallSite {
        uint64_t return_address = 0;
        uint64_t closure = 0;  ///< The function that it hands over, if that can be seen.
    };

    std::vector<Run> runs_of(const Function& function) const;
    std::vector<Run> by_frame_sizes(const Function& function, Bytes code) const;
    std::vector<Run> by_instructions(const Function& function, Bytes code) const;
    Row row_at_switch(const Function& function, Bytes code, const Row& derived) const;
    std::vector<CallSite> calls_to(uint64_t target, uint64_t start, uint64_t end) const;
    uint64_t closure_before(uint64_t call, uint64_t earliest) const;

    dcprof_unwind_arch arch_;
    images::Image& image_;
    const go::Table& table_;
    std::vector<Run> last_;                                                ///< Of one function.
    std::map<std::array<uint64_t, 3>, std::vector<CallSite>> call_sites_;  ///< Of calls_to().
};

/// For Go before 1.18, whose table is not read. Its .debug_frame is false where the runtime
/// switches stacks. This gives the row for an ELF address there, and nothing for any other.
std::optional<Row> old_go_row(images::Image& image, uint64_t address);

}  // namespace dcprof::unwind
