// SPDX-License-Identifier: GPL-2.0-or-later
// What an image is made of. Only the image cache puts one together.
#pragma once

#include <mutex>

#include "binary/dwarf_view.h"
#include "binary/functions.h"
#include "images/debug_info.h"
#include "images/image.h"
#include "runtime/go/table.h"

namespace dcprof::images {

struct Image::Parts {
    /// `is_recording` keeps every mapping off the original files, and the network out of naming.
    Parts(ImageInfo wanted, KeyedFile found, std::shared_ptr<FileFinder> file_finder,
          bool is_recording);

    /// Looks further for a debug file than a recorder may, once.
    void search_debug_file();
    /// The file that has the debug information, if either does.
    const std::shared_ptr<binary::ElfFile>& described() const { return debug ? debug : file; }
    bool has_symbols() const;
    /// Another user's debug file is believed only about the copy that it was found for.
    bool is_for_one_path() const { return first_debug && !first_debug->is_trusted(); }
    DebugInfo* debug_info();
    /// A view of nothing but .debug_frame. Null if there is none.
    Dwarf* frames();
    binary::Functions& all_functions();
    std::optional<go::Table::Function> stripped_go_at(uint64_t address);
    /// Its `start` is an offset. The name may be nonsense unless `functions` is intact afterwards.
    std::optional<binary::Functions::Found> function_at(Offset offset);

    ImageInfo info;
    std::shared_ptr<binary::ElfFile> file;
    std::shared_ptr<FileFinder> finder;
    bool recording;
    std::optional<go::Table> go;

    std::recursive_mutex mutex;
    std::shared_ptr<binary::ElfFile> debug;
    std::shared_ptr<binary::ElfFile>
        first_debug;  ///< `debug` before the search, which others may use.
    bool searched = false;
    std::optional<binary::Functions> functions;
    std::optional<DebugInfo> source;
    std::optional<binary::Unreadable> unreadable_frames;
    std::optional<binary::DebugSections> frame_section;
    std::optional<binary::DwarfView> frame_view;
};

}  // namespace dcprof::images
