// SPDX-License-Identifier: GPL-2.0-or-later
// Images, which hold code, and the symbols in them.
//
// A place in an image is an *offset*. In a file or the vDSO that is the offset in the file, which
// is the same in every process. In interpreted code it is the line. The other kinds have no file,
// and use the virtual address.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/reasons.h"
#include "model/session.h"

namespace dcprof {

using Offset = uint64_t;

/// Recordings store the numbers.
enum class ImageKind : uint8_t {
    unknown,
    file,
    vdso,
    anonymous,
    kernel,
    kernel_module,
    bpf,
    interpreted
};

/// What a frame runs. `generated` is code that was compiled at run time.
enum class FrameKind : uint8_t { native, kernel, generated, interpreted };

constexpr FrameKind frame_kind(ImageKind kind) {
    switch (kind) {
    case ImageKind::kernel:
    case ImageKind::kernel_module:
    case ImageKind::bpf:
        return FrameKind::kernel;
    case ImageKind::anonymous:
        return FrameKind::generated;
    case ImageKind::interpreted:
        return FrameKind::interpreted;
    default:
        return FrameKind::native;
    }
}

constexpr bool is_kernel(ImageKind kind) {
    return frame_kind(kind) == FrameKind::kernel;
}

/// The path of the kernel's image, as perf has it.
constexpr std::string_view kKernelImage = "[kernel.kallsyms]";

/// Where a range of offsets lies among the addresses of the ELF file, which are those that its
/// symbols, its debug information and objdump use.
struct Segment {
    Offset offset = 0;
    uint64_t size = 0;
    uint64_t address = 0;

    auto operator<=>(const Segment&) const = default;
};

struct ImageInfo {
    ImageKind kind = ImageKind::unknown;
    /// The name it ran under, or one such as "[vdso]", "[kernel.kallsyms]" or "[ext4]". A label:
    /// what lies at that path now may be something else.
    std::string path;
    std::string build_id;  ///< In hex; may be empty.
    /// Names the bytes that ran, in the image cache. Empty if they were never seen.
    std::string content_key;
    uint64_t size = 0;
    Nanoseconds modified = 0;  ///< Unix time.
    Architecture architecture = Architecture::unknown;
    std::vector<Segment> segments;
    bool deleted = false;
    Unnamed problem = Unnamed::named;  ///< Why code in it that has no symbol has none.

    /// The ELF address of an offset; the offset itself where no segment covers it.
    uint64_t address_of(Offset offset) const {
        for (const Segment& segment : segments) {
            if (offset - segment.offset < segment.size) {
                return segment.address + (offset - segment.offset);
            }
        }
        return offset;
    }

    std::optional<Offset> offset_of(uint64_t address) const {
        for (const Segment& segment : segments) {
            if (address - segment.address < segment.size) {
                return segment.offset + (address - segment.address);
            }
        }
        return std::nullopt;
    }
};

struct Symbol {
    /// As the linker has it, so mangled. Empty for a function of stripped code that is known only
    /// by its range, which reports call "image+0xSTART".
    std::string name;
    Offset start = 0;
    uint64_t size = 0;
    /// Where it begins in its source. Only code that leaves no file to look this up in has them.
    std::string file;
    uint32_t line = 0;

    auto operator<=>(const Symbol&) const = default;
};

}  // namespace dcprof
