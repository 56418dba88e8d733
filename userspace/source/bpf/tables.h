// SPDX-License-Identifier: GPL-2.0-or-later
// The unwind rows that the BPF programs have, and which files they are for.
//
// The programs know a file by a key of their own. They name it when they hand a walk over, and that
// is how it gets the table of the file that the recorder has at that address.
#pragma once

#include <tsl/robin_map.h>

#include <future>
#include <map>

#include "base/hash.h"
#include "base/units.h"
#include "source/bpf/object.h"
#include "source/row_tables.h"

namespace dcprof::source::bpf {

class Tables final : public RowTables {
public:
    static constexpr size_t kMostBytes = 256 * kMiB;

    explicit Tables(const Object& object);

    std::optional<uint64_t> add_rows(std::span<const dcprof_unwind_row> rows) override;
    void bind_rows(uint64_t handle, FileKey file) override;
    void unbind_rows(FileKey file) override { tables_of_files_.erase(file); }
    void release_rows(uint64_t handle) override;
    std::string explain_refusal(int cause) const override;

    /// The table that is right for a mapping whose file has been opened, or DCPROF_BPF_MISSING.
    uint32_t table_for(const Mapping& mapping) const;
    /// Returns whether that is news.
    bool assign(uint64_t key, uint32_t table);
    /// Takes a table from all keys. Those that it was right for will ask again.
    void withdraw(uint32_t table);

    /// Begins to make the changes to the map of tables. Returns whether any are not yet made.
    bool catch_up();

private:
    /// Without a map it removes the table.
    struct Change {
        uint32_t table;
        Fd map;
    };

    dcprof_bpf_globals& globals_;
    int files_;
    int tables_;
    uint32_t last_table_ = 0;
    size_t bytes_in_all_ = 0;
    std::map<uint32_t, size_t> bytes_;  ///< By table.
    tsl::robin_map<FileKey, uint32_t, MixedHash> tables_of_files_;
    std::map<uint64_t, uint32_t> tables_of_keys_;
    std::vector<Change> changes_;
    /// Each change waits for all CPUs to leave their programs, for some tens of milliseconds.
    std::future<void> changing_;
};

}  // namespace dcprof::source::bpf
