// SPDX-License-Identifier: GPL-2.0-or-later
// The layout is that of glibc's <sys/gmon_out.h>: a header, histograms of addresses, and calls.
#include "oprofile/gmon.h"

#include <limits>

#include "base/error.h"
#include "export/counts.h"

namespace dcprof::oprofile {
namespace {

/// gprof cannot tell addresses apart any more finely.
constexpr uint64_t kBinBytes = 2;
constexpr uint64_t kMostInBin = std::numeric_limits<uint16_t>::max();
/// After so many empty bins, a new histogram is cheaper.
constexpr uint64_t kLongestGap = 4096;
constexpr uint8_t kHistogramTag = 0;
constexpr uint8_t kCallTag = 1;

template <typename T>
void write_raw(T value, Output& out) {
    out.write(as_text(std::as_bytes(std::span(&value, 1))));
}

ImageId choose_binary(const analysis::Profile& profile, const exports::Settings& settings,
                      const std::vector<std::string>& patterns) {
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

}  // namespace

Gmon::Gmon(analysis::Profile& profile, const exports::Settings& settings,
           const std::vector<std::string>& images, double threshold)
    : id_(choose_binary(profile, settings, images)),
      image_(profile.catalog()[id_]),
      addresses_(profile.catalog(), settings.disclosure.kernel_addresses) {
    const std::vector<uint64_t> counts = whole_counts(profile, settings);
    count_samples(profile, counts, threshold);
    count_calls(profile, counts);
}

void Gmon::count_samples(analysis::Profile& profile, const std::vector<uint64_t>& counts,
                         double threshold) {
    analysis::Functions& functions = profile.functions();
    std::map<LocationId, uint64_t> by_location;
    std::map<analysis::FunctionId, uint64_t> by_function;
    uint64_t total = 0;
    for (size_t index = 0; index < counts.size(); ++index) {
        const analysis::Bucket& bucket = profile.buckets()[index];
        if (counts[index] > 0 && profile.image_of(bucket) == id_) {
            by_location[profile.leaf(bucket)] += counts[index];
            by_function[functions.at(profile.leaf(bucket))] += counts[index];
            total += counts[index];
        }
    }
    for (const auto& [location, samples] : by_location) {
        const analysis::FunctionId id = functions.at(location);
        // gprof would give code without a symbol to the function before it.
        if (functions[id].size == 0 || analysis::percent(by_function[id], total) < threshold) {
            continue;
        }
        // A bin that two functions share goes to the second.
        const uint64_t end = address_of(functions[id].start) + functions[id].size;
        const uint64_t address = address_of(profile.catalog()[location].offset);
        const bool is_shared = address + 1 == end && end % kBinBytes != 0;
        bins_[address / kBinBytes - (is_shared ? 1 : 0)] += samples;
        samples_ += samples;
    }
}

void Gmon::count_calls(analysis::Profile& profile, const std::vector<uint64_t>& counts) {
    const Catalog& catalog = profile.catalog();
    analysis::Functions& functions = profile.functions();
    std::vector<uint64_t> through(catalog.stacks().size());
    for (size_t index = 0; index < counts.size(); ++index) {
        through[index_of(profile.buckets()[index].stack)] += counts[index];
    }
    const auto is_known = [&](LocationId location) {
        return catalog[location].image == id_ && functions[functions.at(location)].size > 0;
    };
    for (size_t index = through.size(); index-- > 1;) {
        const Stack& stack = catalog[static_cast<StackId>(index)];
        through[index_of(stack.caller)] += through[index];
        const LocationId call = catalog[stack.caller].location;
        if (through[index] > 0 && is_known(call) && is_known(stack.location)) {
            const Offset callee = functions[functions.at(stack.location)].start;
            calls_[{address_of(catalog[call].offset), address_of(callee)}] += through[index];
        }
    }
}

void Gmon::write_address(uint64_t address, Output& out) const {
    if (image_.architecture == Architecture::i386 || image_.architecture == Architecture::arm) {
        write_raw(static_cast<uint32_t>(address), out);
    } else {
        write_raw(address, out);
    }
}

/// A bin has 16 bits. gprof adds up histograms of the same range, so more of them carry the rest.
void Gmon::write_histogram(Bins::const_iterator first, Bins::const_iterator end,
                           Output& out) const {
    std::vector<uint64_t> left(std::prev(end)->first - first->first + 1);
    for (auto bin = first; bin != end; ++bin) {
        left[bin->first - first->first] = bin->second;
    }
    do {
        write_raw(kHistogramTag, out);
        write_address(first->first * kBinBytes, out);
        write_address((first->first + left.size()) * kBinBytes, out);
        write_raw(static_cast<uint32_t>(left.size()), out);
        write_raw(uint32_t{1}, out);  // Counts for each unit, which is named and abbreviated next.
        out.write({"samples\0\0\0\0\0\0\0\0s", 16});
        for (uint64_t& samples : left) {
            const uint64_t part = std::min(samples, kMostInBin);
            write_raw(static_cast<uint16_t>(part), out);
            samples -= part;
        }
    } while (*std::ranges::max_element(left) > 0);
}

void Gmon::write(Output& out) const {
    out.write("gmon");
    for (const uint32_t version_and_spares : {1, 0, 0, 0}) {
        write_raw(version_and_spares, out);
    }
    for (auto first = bins_.begin(); first != bins_.end();) {
        auto end = std::next(first);
        while (end != bins_.end() && end->first - std::prev(end)->first <= kLongestGap) {
            ++end;
        }
        write_histogram(first, end, out);
        first = end;
    }
    for (const auto& [call, samples] : calls_) {
        write_raw(kCallTag, out);
        write_address(call.first, out);
        write_address(call.second, out);
        write_raw(static_cast<uint32_t>(std::min<uint64_t>(samples, UINT32_MAX)), out);
    }
}

}  // namespace dcprof::oprofile
