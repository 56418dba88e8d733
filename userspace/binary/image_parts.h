// SPDX-License-Identifier: GPL-2.0-or-later
// What an image is made of. Only the image cache puts one together.
#pragma once

#include <mutex>

#include "binary/elf_file.h"
#include "binary/image.h"
#include "binary/symbol_table.h"

namespace dcprof::binary {

struct Image::Parts {
    ImageInfo info;
    std::shared_ptr<ElfFile> file;
    std::recursive_mutex mutex;
    std::optional<SymbolTable> symbols;
};

}  // namespace dcprof::binary
