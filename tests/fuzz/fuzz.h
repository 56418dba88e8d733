// SPDX-License-Identifier: GPL-2.0-or-later
// What fuzz targets share:
//
//     FUZZ_TARGET(input) { parse(input); }
//
// A dcprof::Error is the right answer to bad input. Any other exception is a failure.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"

namespace dcprof::fuzz {

/// Fails the run, for a result that is wrong although nothing crashed.
inline void require(bool condition, const char* what) {
    if (!condition) {
        static_cast<void>(std::fprintf(stderr, "failed: %s\n", what));
        std::abort();
    }
}

/// A regular file with these contents, open at its start.
inline Fd file_with(Bytes contents) {
    Fd file(::memfd_create("input", MFD_CLOEXEC));
    require(file && write_fully(file.get(), contents) && ::lseek(file.get(), 0, SEEK_SET) == 0,
            "the input is stored");
    return file;
}

}  // namespace dcprof::fuzz

#define FUZZ_TARGET(input)                                                    \
    static void fuzz_one(dcprof::Bytes);                                      \
    extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) { \
        try {                                                                 \
            fuzz_one(std::as_bytes(std::span(data, size)));                   \
        } catch (const dcprof::Error&) {                                      \
        }                                                                     \
        return 0;                                                             \
    }                                                                         \
    static void fuzz_one(dcprof::Bytes(input))
