// SPDX-License-Identifier: GPL-2.0-or-later
// From an ELF address to its source line and its chain of inlined functions.
#pragma once

#include <memory>
#include <vector>

#include "images/file_finder.h"
#include "images/image.h"

namespace dcprof::images {

/// Reads only the units, and in them the functions, that it is asked about.
class DebugInfo {
public:
    /// `file` has the debug information of the image `info`. The references must outlive this.
    DebugInfo(std::shared_ptr<binary::ElfFile> file, const ImageInfo& info, FileFinder& finder);
    ~DebugInfo();

    /// As Image::source_at().
    std::vector<SourceFrame> at(uint64_t address);

    /// The further files that it is spread over: dwz's, and split units.
    std::vector<NamedFile> companions();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace dcprof::images
