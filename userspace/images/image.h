// SPDX-License-Identifier: GPL-2.0-or-later
// One distinct ELF file, shared by every process that maps it. Its tables load lazily, once.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "binary/functions.h"
#include "runtime/go/table.h"

struct Dwarf;

namespace dcprof::images {

class DebugInfo;
class FileFinder;
struct KeyedFile;

/// A function and a line in it. `file` is empty, and `line` 0, where they are not known.
struct SourceFrame {
    std::string function;  ///< Mangled where the debug information has a linkage name.
    std::string file;
    uint32_t line = 0;
    /// Tells apart functions that have the same plain name and no linkage name, as lambdas do.
    uint64_t namesake = 0;
};

/// It holds no descriptor. A malformed file gives fewer names, never an exception.
class Image {
public:
    /// `is_recording` keeps every mapping off the original files, and the network out of naming.
    Image(ImageInfo label, KeyedFile found, std::shared_ptr<FileFinder> finder, bool is_recording);
    ~Image();

    /// All that follows from the content. `path` is the first name that it was seen under.
    const ImageInfo& info() const { return info_; }

    /// The function that covers the offset; never merely the nearest one.
    std::optional<Symbol> symbol_at(Offset offset);

    struct Extent {
        Offset start = 0;
        uint64_t size = 0;
    };
    /// Where that function is, which is quicker to tell than its name.
    std::optional<Extent> extent_at(Offset offset);
    /// Whether extent_at() gives that extent for every offset in it. Functions can be nested.
    bool is_one_function(Extent extent);
    /// Those that the symbols say begin in a range of ELF addresses, with their ELF addresses.
    std::vector<Symbol> functions_in(uint64_t start, uint64_t end);

    /// The inlined functions at the offset, innermost first, and last the function that they
    /// were inlined into. Empty without debug information.
    std::vector<SourceFrame> source_at(Offset offset);

    /// Whether it has more than its dynamic symbols. It may ask debuginfod.
    bool has_symbols();

    /// As many of these bytes of the file as there are. Of a file that was kept only in part, the
    /// other parts are empty, and the whole has zeros in their place.
    Bytes bytes(Offset offset, uint64_t size) const;

    /// Its headers and sections, which any thread may read. Its libelf handle needs lock().
    const binary::ElfFile& elf_file() const { return *file_; }
    /// Null unless it has Go code.
    const go::Table* go_table() const { return go_ ? &*go_ : nullptr; }

    struct File {
        std::string name;  ///< In an archive.
        Bytes bytes;
    };
    /// The image itself, then all the files of its debug information. Call it once.
    std::vector<File> files();

    /// Its own, or that of a debug file that is on this machine.
    bool has_debug_frame() const;
    /// That section, inflated. Empty if there is none, or the image is of 32 bits.
    Bytes debug_frame();
    /// A view of nothing but that section, or null.
    Dwarf* dwarf();
    /// Hold it while using dwarf(), if other threads use the image.
    std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

private:
    friend class ImageCache;
    struct DebugFrame;

    /// Looks further for a debug file than a recorder may, once.
    void search_debug_file();
    /// The file that has the debug information, if either does.
    const std::shared_ptr<binary::ElfFile>& described() const { return debug_ ? debug_ : file_; }
    bool has_symbols_at_hand() const;
    /// Another user's debug file is believed only about the copy that it was found for.
    bool is_for_one_path() const { return first_debug_ && !first_debug_->is_trusted(); }
    DebugInfo* debug_info();
    binary::Functions& all_functions();
    std::optional<go::Table::Function> stripped_go_at(uint64_t address);
    /// Its `start` is an offset. The name may be nonsense unless `functions_` is intact afterwards.
    std::optional<binary::Functions::Found> function_at(Offset offset);

    ImageInfo info_;
    std::shared_ptr<binary::ElfFile> file_;
    std::shared_ptr<FileFinder> finder_;
    bool is_recording_;
    std::optional<go::Table> go_;
    std::shared_ptr<binary::ElfFile> first_debug_;  ///< `debug_` before the search.

    std::recursive_mutex mutex_;
    std::shared_ptr<binary::ElfFile> debug_;
    bool has_searched_ = false;
    bool has_sought_source_ = false;
    std::optional<binary::Functions> functions_;
    std::unique_ptr<DebugInfo> source_;
    std::unique_ptr<DebugFrame> debug_frame_;
};

}  // namespace dcprof::images
