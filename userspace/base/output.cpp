// SPDX-License-Identifier: GPL-2.0-or-later
// Buffered results.
#include "base/output.h"

#include <cerrno>

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"

namespace dcprof {

void Output::append(fmt::string_view format, fmt::format_args args) {
#ifdef __clang__
    // It mangles the function behind vformat_to() otherwise than the GCC that built the library.
    buffer_ += fmt::vformat(format, args);
#else
    fmt::vformat_to(std::back_inserter(buffer_), format, args);
#endif
    flush_if_full();
}

void Output::flush() {
    write_buffer();
    if (on_flush_) {
        on_flush_();
    }
}

void Output::write_buffer() {
    if (fd_ < 0) {
        return;
    }
    if (!write_fully(fd_, as_bytes(buffer_))) {
        if (errno == EPIPE) {
            throw Error("", 0);
        }
        fail("cannot write {}: {}", name_, error_text(errno));
    }
    buffer_.clear();
}

}  // namespace dcprof
