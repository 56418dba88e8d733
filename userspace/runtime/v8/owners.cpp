// SPDX-License-Identifier: GPL-2.0-or-later
// An isolate has a weak list of its scripts, and each of those a weak array of its functions.
#include "runtime/v8/owners.h"

namespace dcprof::runtime::v8 {
namespace {

constexpr uint64_t kFunctionsOfScript = 88;
constexpr size_t kMostListedScripts = 64 * 1024;
constexpr size_t kMostListedFunctions = 200'000;

/// Objects that were made together lie together, so whole pages are read.
class Pages {
public:
    explicit Pages(const Host& host) : host_(host) {}

    uint64_t field(uint64_t object, uint64_t offset) {
        const uint64_t address = object - 1 + offset;
        if (object < kPage || address % kSlot != 0) {
            return 0;
        }
        auto& [number, bytes] = pages_.at(address / kPage % pages_.size());
        if (std::exchange(number, address / kPage) != address / kPage) {
            bytes = read_bytes(host_, number * kPage, kPage, kPage);
        }
        return bytes.empty() ? 0 : load<uint64_t>(&bytes[address % kPage]);
    }

private:
    static constexpr uint64_t kPage = 4096;

    const Host& host_;
    std::array<std::pair<uint64_t, std::vector<std::byte>>, 61> pages_;
};

}  // namespace

/// The roots are near the start of an isolate, and only one begins with a script.
uint64_t Owners::find_root() {
    constexpr size_t kSearched = 16 * kKiB;
    const Layout& layout = objects_.layout();
    const uint64_t isolate = heap_ - layout.heap_in_isolate;
    const std::vector<std::byte> roots = read_bytes(objects_.host(), isolate, kSearched, kSearched);
    for (size_t at = 0; layout.heap_in_isolate != 0 && at < roots.size(); at += kSlot) {
        const auto root = load<uint64_t>(&roots[at]);
        const RemoteStruct list(objects_.host(), is_pointer(root) ? root - 1 : 0, 16 * kSlot);
        const auto is_script = [&](uint64_t index) {
            const uint64_t element = list.get((3 + index) * kSlot);
            return index < list.get(2 * kSlot) >> 32 && element != strong(element) &&
                   objects_.as(layout.type.script, strong(element), kSlot);
        };
        if (list.get<uint32_t>(kSlot) == 0 && list.get<uint32_t>(2 * kSlot) == 0 &&
            std::ranges::any_of(std::array{0, 1, 2, 4, 8, 12}, is_script)) {
            return isolate + at;
        }
    }
    return 0;
}

void Owners::read_all() {
    const Layout& layout = objects_.layout();
    root_ = root_ ? *root_ : find_root();
    const uint64_t list = read_or_zero(objects_.host(), *root_);
    // A WeakArrayList has its capacity, its length, and then its elements.
    const std::vector<std::byte> scripts =
        read_bytes(objects_.host(), list - 1 + 3 * kSlot,
                   (objects_.field(list, 2 * kSlot) >> 32) * kSlot, kMostListedScripts * kSlot);
    // The list may be young.
    if (list == 0 || read_or_zero(objects_.host(), *root_) != list) {
        return;
    }
    by_code_.clear();
    Pages pages(objects_.host());
    size_t room = kMostListedFunctions;
    for (ByteReader in(scripts); in.remaining() != 0;) {
        const uint64_t array = pages.field(strong(in.read<uint64_t>()), kFunctionsOfScript);
        const std::vector<std::byte> functions = objects_.contents(array, kSlot, room * kSlot);
        for (ByteReader each(functions); each.remaining() != 0; room--) {
            const uint64_t shared = strong(each.read<uint64_t>());
            const uint64_t code = pages.field(shared, kSlot);
            const uint64_t map = pages.field(code, 0);
            if (objects_.is_map_of(layout.type.code, map)) {
                by_code_[code] = by_code_[pages.field(code, layout.version.code_data)] = shared;
            } else if (objects_.is_map_of(layout.type.bytecode, map)) {
                by_code_[code] = shared;
            }
        }
    }
}

uint64_t Owners::search(uint64_t code) {
    constexpr Nanoseconds kRestForEachUsed = 50;
    constexpr Nanoseconds kSavedRest = 5 * kSecond;
    const Nanoseconds began = objects_.host().now();
    if (heap_ != 0 && !by_code_.contains(code) && began >= next_search_) {
        read_all();
        next_search_ = std::max(next_search_, began - std::min(began, kSavedRest)) +
                       kRestForEachUsed * (objects_.host().now() - began);
    }
    const auto owner = by_code_.find(code);
    return owner != by_code_.end() ? owner->second : 0;
}

}  // namespace dcprof::runtime::v8
