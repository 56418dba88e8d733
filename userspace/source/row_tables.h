// SPDX-License-Identifier: GPL-2.0-or-later
// Where a back end that walks stacks in the kernel keeps unwind rows.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "model/frame.h"
#include "unwind/rows.h"

namespace dcprof::source {

class RowTables {
public:
    virtual ~RowTables() = default;

    /// The handle of the rows; nothing, with errno set, if they were refused. ENOSPC says that
    /// releasing others may help. With no rows at all, code is walked by frame pointer.
    virtual std::optional<uint64_t> add_rows(std::span<const dcprof_unwind_row> rows) = 0;
    virtual void bind_rows(uint64_t handle, FileKey file) = 0;
    virtual void unbind_rows(FileKey /*file*/) {}
    virtual void release_rows(uint64_t handle) = 0;
    /// Such as "the module refused unwind rows (...)", for that errno.
    virtual std::string explain_refusal(int cause) const = 0;
};

}  // namespace dcprof::source
