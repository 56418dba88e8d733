// SPDX-License-Identifier: GPL-2.0-or-later
// The libraries that can be mapped from inside a zip file, as Android and some Python bundles do.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace dcprof::images {

struct ZipMember {
    std::string name;
    uint64_t offset = 0;
    uint64_t size = 0;
    Fd copy;
};

/// The ELF files that are stored as they are, from the start of a page. None if it is no zip file.
std::vector<ZipMember> mappable_members(const Fd& file);

}  // namespace dcprof::images
