// SPDX-License-Identifier: GPL-2.0-or-later
// Single samples as text, in the layout of `perf script -F +pid`, which many tools read.
#include "base/text.h"
#include "export/formats.h"
#include "export/kernel_addresses.h"

namespace dcprof::exports {
namespace {

/// Readers take a line that starts with '#' for a comment, and one with a space for a frame.
std::string leading_name(const Task& task) {
    const std::string name = thread_name(task);
    return name[0] == '#' || name[0] == ' ' ? fmt::format("\\x{:02x}{}", name[0], name.substr(1))
                                            : name;
}

std::string frame_lines(analysis::Profile& profile, const KernelAddresses& addresses, LocationId id,
                        bool inline_frames) {
    const Location& location = profile.catalog()[id];
    const ImageInfo& image = profile.catalog()[location.image];
    std::string path = image.kind == ImageKind::unknown ? "[unknown]" : printable(image.path);
    std::string lines;
    const bool is_script = profile.functions()[profile.functions().at(id)].is_script;
    for (const Site& site : sites_at(profile.functions(), id, {inline_frames, is_script})) {
        const analysis::Function& function = profile.functions()[site.place.function];
        const std::string& file = profile.functions()[site.place.file];
        if (is_script && !file.empty()) {
            path = printable(site.place.line != 0 ? fmt::format("{}:{}", file, site.place.line)
                                                  : file);
        }
        // A JIT's function may have moved, and all its copies share one start.
        const uint64_t within = location.offset - function.start;
        lines.insert(
            0,
            fmt::format("\t{:16x} {}{} ({})\n", addresses.offset(location.image, location.offset),
                        printable(function.name),
                        within < function.size && !is_script ? fmt::format("+{:#x}", within) : "",
                        function.inlined ? "inlined" : path));
    }
    return lines;
}

}  // namespace

void write_script(analysis::Profile& profile, const Settings& settings, Output& out) {
    constexpr Nanoseconds kMicrosecond = 1000;
    const Catalog& catalog = profile.catalog();
    const KernelAddresses addresses(catalog, settings.disclosure.kernel_addresses);
    std::vector<std::string> lines_at(catalog.locations().size());
    for (const Sample& sample : profile.samples()) {
        const Task& task = catalog[sample.task];
        out.print("{} {:7}/{:<7} [{:03}] {:5}.{:06}: {:10} {}: \n", leading_name(task), task.pid,
                  task.tid, sample.cpu, sample.time / kSecond, sample.time % kSecond / kMicrosecond,
                  sample.period, printable(catalog[sample.event].name));
        for (StackId stack = sample.stack; stack != kEmptyStack; stack = catalog[stack].caller) {
            std::string& lines = lines_at[index_of(catalog[stack].location)];
            if (lines.empty()) {
                lines = frame_lines(profile, addresses, catalog[stack].location,
                                    settings.inline_frames);
            }
            out.write(lines);
        }
        if (is_truncated(sample.end)) {
            out.print("\t{:16x} [truncated] ([unknown])\n", 0);
        }
        out.write("\n");
    }
}

}  // namespace dcprof::exports
