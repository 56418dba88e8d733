// SPDX-License-Identifier: GPL-2.0-or-later
// A perf.data that cannot be read at all. The reader puts the file's name before the message,
// which it must not do to an Error of the sink's.
#pragma once

#include "base/error.h"

namespace dcprof::source::perfdata {

class FormatError : public Error {
public:
    using Error::Error;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
    throw FormatError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace dcprof::source::perfdata
