// SPDX-License-Identifier: GPL-2.0-or-later
// Advice that fits how the recording was made.
#include "analysis/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace dcprof::analysis {
namespace {

bool is_from_package(const std::string& path) {
    return (path.starts_with("/usr/") && !path.starts_with("/usr/local/")) ||
           path.starts_with("/lib") || path.starts_with("/bin/") || path.starts_with("/sbin/");
}

bool has_backend(const Catalog& catalog, std::string_view backend) {
    return std::ranges::count(catalog.sessions(), backend, &Session::backend) > 0;
}

}  // namespace

std::string debug_advice(const ImageInfo& image) {
    if (image.kind == ImageKind::kernel || image.kind == ImageKind::kernel_module) {
        return fmt::format(
            "install the kernel's debug package (linux-image-*-dbg, kernel-debuginfo), or give {}",
            image.kind == ImageKind::kernel ? "--vmlinux" : "--image-path");
    }
    if (image.kind != ImageKind::file) {
        return "";
    }
    if (!is_from_package(image.path)) {
        return "build it with -g and do not strip it, or give --image-path";
    }
    const bool may_ask_server = !image.build_id.empty() && environment("DEBUGINFOD_URLS").empty();
    return fmt::format("install its package's -dbgsym or -debuginfo{}",
                       may_ask_server ? ", or set DEBUGINFOD_URLS" : "");
}

std::string advice_on_lookup(const Catalog& catalog, const ImageInfo& image, Unnamed problem) {
    if (problem == Unnamed::no_permission) {
        return "run this command as a user who may read it";
    }
    if (is_kernel(image.kind)) {
        return debug_advice(image);
    }
    if (!image.build_id.empty()) {
        return fmt::format("give the folder that has build id {} with --image-path or --root",
                           image.build_id);
    }
    // A recording takes a file only on proof that it is the one that ran.
    const bool can_be_matched = !image.content_key.empty() || has_backend(catalog, "perf.data");
    return can_be_matched ? "give the folder that has it with --image-path or --root" : "";
}

std::string advice_for(const Catalog& catalog, ImageId id, Unnamed reason) {
    const ImageInfo& image = catalog[id];
    // A perf.data gets its names while it is read, a recording while it is made.
    const bool named_now = has_backend(catalog, "perf.data");
    using enum Unnamed;
    switch (reason) {
    case stripped:
    case no_symbol:
        return debug_advice(image);
    case anonymous_code:
        return "have the runtime write /tmp/perf-PID.map (node --perf-basic-prof, for example)";
    case file_missing:
    case wrong_build_id:
        return advice_on_lookup(catalog, image, reason);
    case process_gone:
        return has_backend(catalog, "module")
                   ? ""
                   : "record with the module, which holds on to the file";
    case file_changed:
        return named_now ? advice_on_lookup(catalog, image, reason)
                         : "replace a file that is in use by renaming a new one over it";
    case no_permission:
        return named_now       ? advice_on_lookup(catalog, image, reason)
               : image.deleted ? "record as root, who can open a deleted file"
                               : "record as a user who may read it";
    case kernel_symbols_hidden:
        return fmt::format("{} as root, with the sysctl kernel.kptr_restrict below 2",
                           named_now ? "run perf and this command" : "record");
    case other_kernel:
        return image.kind == ImageKind::kernel ? "give that kernel's --vmlinux"
                                               : "give the folder of its modules with --image-path";
    default:
        return "";
    }
}

}  // namespace dcprof::analysis
