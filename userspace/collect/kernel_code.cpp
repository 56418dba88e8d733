// SPDX-License-Identifier: GPL-2.0-or-later
// Names kernel addresses from /proc/kallsyms.
#include "collect/kernel_code.h"

#include <map>

#include "base/text.h"

namespace dcprof::collect {

struct KernelCode::State {
    Catalog& catalog;
    bool live;
    bool loaded = false;
    std::string text;
    std::map<uint64_t, std::string_view> lines;
};

KernelCode::KernelCode(Catalog& catalog, binary::ImageCache& /*images*/, const Session& /*session*/,
                       bool live, Notices& /*notices*/)
    : state_(new State{catalog, live}) {}
KernelCode::~KernelCode() = default;

void KernelCode::on_record(const KernelCodeRecord& /*record*/) {}
void KernelCode::refresh() {}
void KernelCode::forget_locations() {}

LocationId KernelCode::locate(uint64_t address, Nanoseconds /*time*/) {
    State& s = *state_;
    if (s.live && !std::exchange(s.loaded, true)) {
        s.text = read_text_file("/proc/kallsyms").value_or("");
        for (const std::string_view line : split(s.text, '\n')) {
            s.lines[parse_unsigned(line.substr(0, 16), 16).value_or(0)] = line.substr(19);
        }
    }
    ImageInfo info{.kind = ImageKind::kernel,
                   .path = "[kernel.kallsyms]",
                   .problem = s.live ? Unnamed::no_symbol : Unnamed::other_kernel};
    const auto next = s.lines.upper_bound(address);
    if (next == s.lines.begin() || next == s.lines.end()) {
        return s.catalog.intern(Location{address, s.catalog.intern(info)});
    }
    const auto& [start, line] = *std::prev(next);
    const std::vector<std::string_view> words = split(line, '\t');
    if (words.size() > 1) {
        info.kind = ImageKind::kernel_module;
        info.path = words[1];
    }
    const ImageId image = s.catalog.intern(info);
    return s.catalog.intern(
        Location{address, image,
                 s.catalog.intern(image, {std::string(words[0]), start, next->first - start})});
}

}  // namespace dcprof::collect
