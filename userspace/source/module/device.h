// SPDX-License-Identifier: GPL-2.0-or-later
// One open descriptor of /dev/dcprof, and its operations. They may be called from any thread.
#pragma once

#include <optional>
#include <span>

#include "dcprof.h"
#include "lists/record.h"
#include "model/code_records.h"
#include "source/row_tables.h"

namespace dcprof::source {

class Device final : public RowTables {
public:
    /// No module, no rights and another ABI version are each an Error.
    Device();

    /// Whether there is a module to try.
    static bool is_present();

    int fd() const { return fd_.get(); }
    const dcprof_info& info() const { return info_; }

    // These give 0 or an errno value.
    int configure(dcprof_config& config, std::span<const dcprof_event> events) const;
    int start(dcprof_start& start) const;
    int bind_list(const dcprof_list_key& key, const dcprof_list_layout* layout) const;

    void stop() const;
    dcprof_stats stats() const;

    /// The key, the path and whether it is deleted.
    FileRecord look_up(uint64_t cookie) const;
    OpenedFile open(uint64_t cookie) const;
    bool is_overwritten(uint64_t cookie) const;
    void acknowledge(uint64_t cookie) const;
    void forget(uint64_t cookie) const;

    std::optional<uint64_t> add_rows(std::span<const dcprof_unwind_row> rows) override;
    void bind_rows(uint64_t handle, FileKey file) override;
    void release_rows(uint64_t handle) override;
    std::string explain_refusal(int cause) const override;

private:
    template <typename Argument>
    int call(unsigned long request, Argument& argument) const;

    Fd fd_;
    dcprof_info info_{};
};

}  // namespace dcprof::source
