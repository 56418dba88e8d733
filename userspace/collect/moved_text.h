// SPDX-License-Identifier: GPL-2.0-or-later
// Code that a process has copied from a file to anonymous memory at the same address, which is how
// programs get huge pages for their text.
#pragma once

#include "images/files.h"
#include "process/address_space.h"

namespace dcprof::collect {

/// What a live process was found to have in one anonymous mapping.
struct MovedTextProof {
    /// Looks at the mapping that has the address. Any thread may do that.
    MovedTextProof(pid_t pid, uint64_t address);

    Mapping region;              ///< Empty if there is none.
    std::vector<Mapping> parts;  ///< Of the file, without a key.
    Fd file;
    std::string path;
};

/// For one process.
class MovedText {
public:
    /// For an address in no image: the part of a file whose bytes have been proven to be there.
    /// Else it is anonymous, and covers the address. The result lasts until the next call.
    const Mapping& at(uint64_t address, images::Files& files);
    void add(MovedTextProof proof, images::Files& files);
    /// For a process that still runs. Until then, only what was added is known.
    void set_pid(pid_t pid) { pid_ = pid; }

private:
    pid_t pid_ = 0;
    int looks_ = 0;
    process::AddressSpace known_;
    Mapping unknown_;
};

}  // namespace dcprof::collect
