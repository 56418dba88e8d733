// SPDX-License-Identifier: GPL-2.0-or-later
// One distinct ELF file, shared by every process that maps it. Its tables load lazily, once.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "model/image.h"

struct Dwarf;

namespace dcprof::binary {
class ElfFile;
}
namespace dcprof::go {
class Table;
}

namespace dcprof::images {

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
    struct Parts;
    explicit Image(std::unique_ptr<Parts> parts);
    ~Image();

    /// All that follows from the content. `path` is the first name that it was seen under.
    const ImageInfo& info() const;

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

    // These two may ask debuginfod.
    bool has_debug_info();
    /// Whether it has more than its dynamic symbols.
    bool has_symbols();

    /// As many of these bytes of the file as there are. Of a file that was kept only in part, the
    /// other parts are empty, and the whole has zeros in their place.
    Bytes bytes(Offset offset, uint64_t size) const;

    /// Its headers and sections, which any thread may read. Its libelf handle needs lock().
    const binary::ElfFile& elf_file() const;
    /// Null unless it has Go code.
    const go::Table* go_table() const;

    struct File {
        std::string name;  ///< In an archive.
        Bytes bytes;
    };
    /// The image itself, then all the files of its debug information. Call it once.
    std::vector<File> files();

    /// Its own, or that of a debug file that is on this machine.
    bool has_debug_frame() const;
    /// Nothing but that .debug_frame. Null if there is none, or the image is of 32 bits.
    Dwarf* dwarf();
    /// Hold it while using dwarf(), if other threads use the image.
    std::unique_lock<std::recursive_mutex> lock();

private:
    friend class ImageCache;

    std::unique_ptr<Parts> parts_;
};

}  // namespace dcprof::images
