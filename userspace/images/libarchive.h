// SPDX-License-Identifier: GPL-2.0-or-later
// libarchive, which is loaded when an archive is first met: it brings ten more libraries.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/error.h"
#include "base/shared_library.h"

namespace dcprof::images {

struct Libarchive : SharedLibrary {
    Libarchive() : SharedLibrary("libarchive.so.13") {}

    static const Libarchive& get() {
        static const Libarchive library;
        if (!library.is_complete()) {
            fail("archives need libarchive.so.13, which is not installed");
        }
        return library;
    }

    DCPROF_BOUND(archive_entry_filetype);
    DCPROF_BOUND(archive_entry_free);
    DCPROF_BOUND(archive_entry_new);
    DCPROF_BOUND(archive_entry_pathname);
    DCPROF_BOUND(archive_entry_set_mode);
    DCPROF_BOUND(archive_entry_set_pathname);
    DCPROF_BOUND(archive_entry_set_size);
    DCPROF_BOUND(archive_entry_size);
    DCPROF_BOUND(archive_free);
    DCPROF_BOUND(archive_read_data_block);
    DCPROF_BOUND(archive_read_new);
    DCPROF_BOUND(archive_read_next_header);
    DCPROF_BOUND(archive_read_open_memory);
    DCPROF_BOUND(archive_read_support_filter_zstd);
    DCPROF_BOUND(archive_read_support_format_raw);
    DCPROF_BOUND(archive_read_support_format_tar);
    DCPROF_BOUND(archive_write_close);
    DCPROF_BOUND(archive_write_data);
    DCPROF_BOUND(archive_write_finish_entry);
    DCPROF_BOUND(archive_write_header);
    DCPROF_BOUND(archive_write_new);
    DCPROF_BOUND(archive_write_open);
    DCPROF_BOUND(archive_write_set_bytes_per_block);
    DCPROF_BOUND(archive_write_set_format_pax_restricted);
};

}  // namespace dcprof::images
