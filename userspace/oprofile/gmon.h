// SPDX-License-Identifier: GPL-2.0-or-later
// gmon.out, for gprof. It describes one binary, which gprof is given beside it.
#pragma once

#include <map>

#include "base/output.h"
#include "export/kernel_addresses.h"
#include "export/settings.h"

namespace dcprof::oprofile {

class Gmon {
public:
    /// Takes the first of `images` that has samples. If there are none to go by, it takes the
    /// program with the most samples. Functions below `threshold` percent of it are left out.
    Gmon(analysis::Profile& profile, const exports::Settings& settings,
         const std::vector<std::string>& images, double threshold);

    const ImageInfo& image() const { return image_; }
    uint64_t samples() const { return samples_; }
    bool has_calls() const { return !calls_.empty(); }

    void write(Output& out) const;

private:
    using Bins = std::map<uint64_t, uint64_t>;

    void count_samples(analysis::Profile& profile, const std::vector<uint64_t>& counts,
                       double threshold);
    void count_calls(analysis::Profile& profile, const std::vector<uint64_t>& counts);
    uint64_t address_of(Offset offset) const { return addresses_.address(id_, offset); }
    void write_histogram(Bins::const_iterator first, Bins::const_iterator end, Output& out) const;
    void write_address(uint64_t address, Output& out) const;

    ImageId id_;
    const ImageInfo& image_;
    exports::KernelAddresses addresses_;
    uint64_t samples_ = 0;
    Bins bins_;
    std::map<std::pair<uint64_t, uint64_t>, uint64_t> calls_;  ///< By call site and callee.
};

}  // namespace dcprof::oprofile
