// SPDX-License-Identifier: GPL-2.0-or-later
// The layout is that of glibc's <sys/gmon_out.h>: a header, histograms of addresses, and calls.

#include <sys/gmon_out.h>

#include <limits>
#include <map>

#include "base/error.h"
#include "base/quoting.h"
#include "export/counts.h"
#include "export/kernel_addresses.h"
#include "oprofile/programs.h"

namespace dcprof::oprofile {
namespace {

/// gprof cannot tell addresses apart any more finely.
constexpr uint64_t kBinBytes = 2;
constexpr uint64_t kMostInBin = std::numeric_limits<uint16_t>::max();
/// After so many empty bins, a new histogram is cheaper.
constexpr uint64_t kLongestGap = 4096;

template <typename T>
void write_raw(T value, Output& out) {
    out.write(as_text(std::as_bytes(std::span(&value, 1))));
}

ImageId choose_binary(const analysis::Profile& profile, const exports::Settings& settings) {
    const analysis::Filter& filter = profile.filter();
    const auto& patterns =
        (filter.libraries.include.empty() ? filter.images : filter.libraries).include;
    const Catalog& catalog = profile.catalog();
    struct Claim {
        bool is_named = false;
        bool is_program = false;
        uint64_t samples = 0;
        auto operator<=>(const Claim&) const = default;
    };
    std::map<ImageId, Claim> claims;
    for (const analysis::Bucket& bucket : profile.buckets()) {
        const ImageId image = profile.image_of(bucket);
        if (settings.has(bucket.event) && !catalog[image].segments.empty()) {
            claims[image].samples += bucket.weight.samples;
            claims[image].is_program |= image == catalog[bucket.task].executable;
        }
    }
    if (claims.empty()) {
        fail("no sample is in a binary that gprof could read; dcprof report lists the images");
    }
    for (auto& [image, claim] : claims) {
        for (const std::string& pattern : patterns) {
            claim.is_named |= analysis::matches_image(pattern, catalog[image]);
        }
    }
    return std::ranges::max_element(claims, {}, [](const auto& entry) { return entry.second; })
        ->first;
}

using Bins = std::map<uint64_t, uint64_t>;

class Gmon {
public:
    Gmon(analysis::Profile& profile, const exports::Settings& settings, Output& out)
        : profile_(profile), settings_(settings), out_(out) {}

    std::string write(double threshold) const {
        const Bins bins = count_samples(threshold);
        const auto calls = count_calls();
        out_.write(GMON_MAGIC);
        for (const uint32_t version_and_spares : {GMON_VERSION, 0, 0, 0}) {
            write_raw(version_and_spares, out_);
        }
        uint64_t total = 0;
        auto first = bins.begin();
        for (auto bin = first; bin != bins.end(); ++bin) {
            total += bin->second;
            if (const auto next = std::next(bin);
                next == bins.end() || next->first - bin->first > kLongestGap) {
                write_histogram(std::exchange(first, next), next);
            }
        }
        for (const auto& [call, samples] : calls) {
            out_.put(GMON_TAG_CG_ARC);
            write_address(call.first);
            write_address(call.second);
            write_raw(static_cast<uint32_t>(std::min<uint64_t>(samples, UINT32_MAX)), out_);
        }
        return fmt::format("{} samples in one binary; read them with: gprof {}{}", total,
                           calls.empty() ? "-p " : "", shell_word(catalog_[id_].path));
    }

private:
    uint64_t address_of(Offset offset) const { return addresses_.address(id_, offset); }

    Bins count_samples(double threshold) const {
        std::map<LocationId, uint64_t> by_location;
        std::map<analysis::FunctionId, uint64_t> by_function;
        uint64_t total = 0;
        for (size_t index = 0; index < counts_.size(); ++index) {
            const analysis::Bucket& bucket = profile_.buckets()[index];
            if (counts_[index] > 0 && profile_.image_of(bucket) == id_) {
                by_location[profile_.leaf(bucket)] += counts_[index];
                by_function[functions_.at(profile_.leaf(bucket))] += counts_[index];
                total += counts_[index];
            }
        }
        Bins bins;
        for (const auto& [location, samples] : by_location) {
            const analysis::FunctionId id = functions_.at(location);
            // gprof would give code without a symbol to the function before it.
            if (functions_[id].size == 0 || analysis::percent(by_function[id], total) < threshold) {
                continue;
            }
            // A bin that two functions share goes to the second.
            const uint64_t end = address_of(functions_[id].start) + functions_[id].size;
            const uint64_t address = address_of(catalog_[location].offset);
            const bool is_shared = address + 1 == end && end % kBinBytes != 0;
            bins[address / kBinBytes - (is_shared ? 1 : 0)] += samples;
        }
        return bins;
    }

    /// By call site and callee.
    std::map<std::pair<uint64_t, uint64_t>, uint64_t> count_calls() const {
        std::vector<uint64_t> through(catalog_.stacks().size());
        for (size_t index = 0; index < counts_.size(); ++index) {
            through[index_of(profile_.buckets()[index].stack)] += counts_[index];
        }
        const auto is_known = [&](LocationId location) {
            return catalog_[location].image == id_ && functions_[functions_.at(location)].size > 0;
        };
        std::map<std::pair<uint64_t, uint64_t>, uint64_t> calls;
        for (size_t index = through.size(); index-- > 1;) {
            const Stack& stack = catalog_[static_cast<StackId>(index)];
            through[index_of(stack.caller)] += through[index];
            const LocationId call = catalog_[stack.caller].location;
            if (through[index] > 0 && is_known(call) && is_known(stack.location)) {
                const Offset callee = functions_[functions_.at(stack.location)].start;
                calls[{address_of(catalog_[call].offset), address_of(callee)}] += through[index];
            }
        }
        return calls;
    }

    void write_address(uint64_t address) const {
        const Architecture architecture = catalog_[id_].architecture;
        if (architecture == Architecture::i386 || architecture == Architecture::arm) {
            write_raw(static_cast<uint32_t>(address), out_);
        } else {
            write_raw(address, out_);
        }
    }

    /// A bin has 16 bits. gprof adds up histograms of the same range, so more of them carry the
    /// rest.
    void write_histogram(Bins::const_iterator first, Bins::const_iterator end) const {
        std::vector<uint64_t> left(std::prev(end)->first - first->first + 1);
        for (auto bin = first; bin != end; ++bin) {
            left[bin->first - first->first] = bin->second;
        }
        do {
            out_.put(GMON_TAG_TIME_HIST);
            write_address(first->first * kBinBytes);
            write_address((first->first + left.size()) * kBinBytes);
            write_raw(static_cast<uint32_t>(left.size()), out_);
            write_raw(uint32_t{1}, out_);  // Counts for each unit, named and abbreviated next.
            out_.write({"samples\0\0\0\0\0\0\0\0s", 16});
            for (uint64_t& samples : left) {
                const uint64_t part = std::min(samples, kMostInBin);
                write_raw(static_cast<uint16_t>(part), out_);
                samples -= part;
            }
        } while (*std::ranges::max_element(left) > 0);
    }

    analysis::Profile& profile_;
    const exports::Settings& settings_;
    Output& out_;
    const Catalog& catalog_ = profile_.catalog();
    analysis::Functions& functions_ = profile_.functions();
    ImageId id_ = choose_binary(profile_, settings_);
    exports::KernelAddresses addresses_{catalog_, settings_.disclosure.kernel_addresses};
    std::vector<uint64_t> counts_ = whole_counts(profile_, settings_);  ///< By bucket.
};

}  // namespace

std::string write_gmon(analysis::Profile& profile, const exports::Settings& settings,
                       double threshold, Output& out) {
    return Gmon(profile, settings, out).write(threshold);
}

}  // namespace dcprof::oprofile
