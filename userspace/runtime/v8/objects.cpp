// SPDX-License-Identifier: GPL-2.0-or-later
// An object begins with its map, which has its type. An array then has its length.
#include "runtime/v8/objects.h"

#include <rapidjson/stringbuffer.h>

namespace dcprof::runtime::v8 {
namespace {

constexpr uint64_t kElements = 2 * kSlot;

// The bits of a string's type.
constexpr uint16_t kFirstOtherType = 128;
constexpr uint16_t kOneByte = 8;
constexpr uint16_t kUncached = 16;
enum class Shape : uint8_t { sequential = 0, joined = 1, external = 2, sliced = 3, thin = 5 };

}  // namespace

uint16_t Objects::type_of_map(uint64_t map) {
    constexpr uint64_t kType = 12;
    constexpr size_t kMostMaps = 4096;
    if (!is_pointer(map)) {
        return UINT16_MAX;
    }
    if (types_.size() == kMostMaps) {
        types_.clear();
    }
    if (const auto known = types_.find(map); known != types_.end()) {
        return known->second;
    }
    // The map of a map is its own map.
    const RemoteStruct fields(host_, map - 1, 2 * kSlot);
    const bool is_map = is_pointer(fields.get(0)) && field(fields.get(0), 0) == fields.get(0);
    return is_map ? types_[map] = fields.get<uint16_t>(kType) : UINT16_MAX;
}

RemoteStruct Objects::as(uint16_t type, uint64_t object, uint64_t size) {
    const RemoteStruct fields(host_, is_pointer(object) ? object - 1 : 0, size);
    return is_map_of(type, fields.get(0)) ? fields : RemoteStruct(host_, 0, 0);
}

uint64_t Objects::element(uint64_t array, uint64_t index) const {
    const auto length = static_cast<uint32_t>(small_integer(field(array, kSlot)));
    return index < length ? field(array, kElements + index * kSlot) : 0;
}

std::vector<std::byte> Objects::contents(uint64_t array, size_t element_size, size_t most) const {
    const uint64_t length = field(array, kSlot);
    return static_cast<uint32_t>(length) != 0
               ? std::vector<std::byte>()
               : read_bytes(host_, array - 1 + kElements, (length >> 32) * element_size, most);
}

bool Objects::visit(uint64_t string, uint32_t most, const Visitor& visitor) {
    constexpr int kMostParts = 256;
    constexpr uint64_t kLength = 12;
    constexpr uint64_t kPiece = 64 * kKiB;
    struct Part {
        uint64_t string, skip, count;
    };
    std::vector<Part> pending{{string, 0, most}};
    for (int parts = 0; !pending.empty() && parts < kMostParts; parts++) {
        Part part = pending.back();
        pending.pop_back();
        const RemoteStruct head(host_, is_pointer(part.string) ? part.string - 1 : 0, kElements);
        const uint16_t type = type_of_map(head.get(0));
        const uint64_t length = head.get<uint32_t>(kLength);
        if (type >= kFirstOtherType || part.skip > length) {
            return false;
        }
        part.count = std::min(part.count, length - part.skip);
        const auto shape = static_cast<Shape>(type & 7);
        if (shape == Shape::sequential || (shape == Shape::external && (type & kUncached) == 0)) {
            const size_t width = (type & kOneByte) != 0 ? 1 : 2;
            const uint64_t characters = shape == Shape::sequential
                                            ? part.string - 1 + kElements
                                            : field(part.string, kElements + kSlot);
            for (uint64_t done = 0; done < part.count * width; done += kPiece) {
                const auto piece = read_bytes(host_, characters + part.skip * width + done,
                                              std::min(part.count * width - done, kPiece), kPiece);
                if (piece.empty()) {
                    return false;
                }
                visitor(piece, width);
            }
            continue;
        }
        const uint64_t first = field(part.string, kElements);
        const uint64_t second = field(part.string, kElements + kSlot);
        if (shape == Shape::joined) {
            const uint64_t in_first = field(first, kSlot) >> 32;
            const uint64_t skip = std::min(part.skip, in_first);
            const uint64_t count = std::min(part.count, in_first - skip);
            pending.push_back({second, part.skip - skip, part.count - count});
            pending.push_back({first, skip, count});
        } else if (shape == Shape::sliced || shape == Shape::thin) {
            pending.push_back(
                {first, part.skip + (shape == Shape::sliced ? second >> 32 : 0), part.count});
        } else {
            return false;
        }
    }
    return pending.empty();
}

std::string Objects::text(uint64_t string) {
    rapidjson::StringBuffer text;
    uint32_t high = 0;  // The first of a pair of surrogates.
    const bool is_whole = visit(string, Functions::kLongestText, [&](Bytes piece, size_t width) {
        for (ByteReader in(piece); in.remaining() != 0;) {
            const uint32_t unit = width == 1 ? in.read<uint8_t>() : in.read<uint16_t>();
            if (unit >> 10 == 0x36) {
                high = unit & 0x3ff;
            } else {
                rapidjson::UTF8<>::Encode(
                    text, unit >> 10 == 0x37 ? 0x10000 + (high << 10 | (unit & 0x3ff)) : unit);
            }
        }
    });
    return is_whole ? std::string(text.GetString(), text.GetSize()) : "";
}

uint64_t Objects::heap_of(uint64_t address) const {
    constexpr uint64_t kPage = 256 * kKiB;
    const uint64_t page = address - address % kPage;
    const uint64_t header =
        layout_.version.has_page_metadata ? read_or_zero(host_, page + kSlot) : page;
    return header != 0 ? read_or_zero(host_, header + layout_.version.page_heap) : 0;
}

}  // namespace dcprof::runtime::v8
