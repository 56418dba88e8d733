// SPDX-License-Identifier: GPL-2.0-or-later
// An archive's index and members.
#include "images/archive.h"

#include "fuzz.h"

FUZZ_TARGET(input) {
    using namespace dcprof;
    const Fd file = fuzz::file_with(input);
    const images::Archive archive(fmt::format("/proc/self/fd/{}", file.get()));
    archive.open(images::Archive::kRecording);
    for (const std::string& name : archive.list("a")) {
        fuzz::require(("/" + name).find("/..") == std::string::npos, "no member leads upwards");
        archive.open("images/a/" + name);
    }
}
