// SPDX-License-Identifier: GPL-2.0-or-later
// Each table is a map of its own, which takes only as much memory as it needs.
#include "source/bpf/tables.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include <cerrno>

#include "base/error.h"
#include "unwind/table.h"

namespace dcprof::source::bpf {
namespace {

constexpr size_t kEntryBytes = sizeof(dcprof_unwind_row);
/// So many changes are begun together, which bounds the wait for them at the end.
constexpr size_t kMostChangesAtOnce = 16;

size_t entries_for(size_t rows) {
    return 1 + rows +
           (dcprof_unwind_index_entries(rows) * sizeof(uint32_t) + kEntryBytes - 1) / kEntryBytes;
}

/// Empty, with errno set, on failure.
Fd make_table(std::span<const dcprof_unwind_row> rows) {
    const size_t entries = entries_for(rows.size());
    bpf_map_create_opts options{.sz = sizeof options,
                                .map_flags = BPF_F_INNER_MAP | BPF_F_MMAPABLE};
    Fd map(::bpf_map_create(BPF_MAP_TYPE_ARRAY, "dcprof_rows", sizeof(uint32_t), kEntryBytes,
                            entries, &options));
    const MemoryMap memory =
        map ? MemoryMap(map.get(), 0, entries * kEntryBytes, PROT_READ | PROT_WRITE, MAP_SHARED)
            : MemoryMap();
    if (!memory) {
        return {};
    }
    const auto index_at = static_cast<uint32_t>(1 + rows.size());
    std::memcpy(memory.data() + kEntryBytes, rows.data(), rows.size_bytes());
    dcprof_unwind_table table{};
    dcprof_unwind_table_init(&table, rows.data(), rows.size(),
                             reinterpret_cast<uint32_t*>(memory.data() + index_at * kEntryBytes));
    const dcprof_bpf_table_head head{table.first, table.span, table.shift, index_at};
    std::memcpy(memory.data(), &head, sizeof head);
    return map;
}

}  // namespace

Tables::Tables(const Object& object)
    : globals_(object.globals()), files_(object.map("files")), tables_(object.map("tables")) {}

std::optional<uint64_t> Tables::add_rows(std::span<const dcprof_unwind_row> rows) {
    if (rows.empty()) {
        return DCPROF_BPF_GENERATED;
    }
    const size_t bytes = entries_for(rows.size()) * kEntryBytes;
    if (bytes_in_all_ + bytes > kMostBytes || bytes_.size() == DCPROF_BPF_MAX_TABLES) {
        errno = ENOSPC;
        return std::nullopt;
    }
    Fd map = make_table(rows);
    if (!map) {
        return std::nullopt;
    }
    changes_.push_back({++last_table_, std::move(map)});
    bytes_in_all_ += bytes_[last_table_] = bytes;
    return last_table_;
}

void Tables::bind_rows(uint64_t handle, FileKey file) {
    tables_of_files_[file] = handle;
    if (file == FileKey{DCPROF_COOKIE_ANON}) {
        globals_.anonymous_rows = 1;
    }
}

void Tables::release_rows(uint64_t handle) {
    if (const auto table = bytes_.extract(handle)) {
        withdraw(table.key());
        changes_.push_back({table.key()});
        bytes_in_all_ -= table.mapped();
    }
}

std::string Tables::explain_refusal(int cause) const {
    return cause == ENOSPC ? fmt::format("BPF's unwind rows have reached {} or {} images",
                                         format_size(kMostBytes), DCPROF_BPF_MAX_TABLES)
                           : fmt::format("BPF refused unwind rows ({})", error_text(cause));
}

uint32_t Tables::table_for(const Mapping& mapping) const {
    if (mapping.kind == CodeKind::anonymous) {
        return DCPROF_BPF_GENERATED;
    }
    const auto known = tables_of_files_.find(mapping.file);
    return known != tables_of_files_.end() ? known->second : DCPROF_BPF_MISSING;
}

bool Tables::assign(uint64_t key, uint32_t table) {
    if (const auto known = tables_of_keys_.find(key);
        table == DCPROF_BPF_MISSING || (known != tables_of_keys_.end() && known->second == table)) {
        return false;
    }
    // Nothing tells when a file has gone. Those that still run will ask again.
    if (tables_of_keys_.size() == DCPROF_BPF_MAX_FILES) {
        for (const auto& [old, ignored] : std::exchange(tables_of_keys_, {})) {
            ::bpf_map_delete_elem(files_, &old);
        }
    }
    tables_of_keys_[key] = table;
    ::bpf_map_update_elem(files_, &key, &table, BPF_ANY);
    globals_.epoch++;
    return true;
}

void Tables::withdraw(uint32_t table) {
    globals_.epoch += std::erase_if(tables_of_keys_, [&](const auto& entry) {
        return entry.second == table && ::bpf_map_delete_elem(files_, &entry.first) == 0;
    });
}

bool Tables::catch_up() {
    if (changing_.valid() &&
        changing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        return true;
    }
    if (changes_.empty()) {
        return false;
    }
    std::vector<Change> begun;
    const auto end = changes_.begin() + std::min(changes_.size(), kMostChangesAtOnce);
    std::move(changes_.begin(), end, std::back_inserter(begun));
    changes_.erase(changes_.begin(), end);
    // A table that fails to go in is merely missed, and its stacks go on being copied.
    changing_ = std::async(std::launch::async, [map = tables_, changes = std::move(begun)] {
        std::vector<uint32_t> added;
        std::vector<int> maps;
        for (const Change& change : changes) {
            if (change.map) {
                added.push_back(change.table);
                maps.push_back(change.map.get());
            }
        }
        auto count = static_cast<uint32_t>(added.size());
        ::bpf_map_update_batch(map, added.data(), maps.data(), &count, nullptr);
        for (const Change& change : changes) {
            if (!change.map) {
                ::bpf_map_delete_elem(map, &change.table);
            }
        }
    });
    return true;
}

}  // namespace dcprof::source::bpf
