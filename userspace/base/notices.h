// SPDX-License-Identifier: GPL-2.0-or-later
// How the lower layers speak to the user without printing anything themselves.
#pragma once

#include <cstdint>
#include <string_view>

namespace dcprof {

/// This base class drops everything; the command line's writes to standard error.
class Notices {
public:
    virtual ~Notices() = default;

    /// Something worth knowing, such as a fallback. One line, which may hold untrusted names.
    virtual void notice(std::string_view /*text*/) {}
    /// Something that makes the result less complete.
    virtual void warning(std::string_view /*text*/) {}
    /// Cheap enough to call for every megabyte. `total` is 0 when it is not known.
    virtual void progress(uint64_t /*done*/, uint64_t /*total*/) {}
};

}  // namespace dcprof
