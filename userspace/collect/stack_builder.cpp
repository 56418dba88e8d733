// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the frames of a sample into a stack of the catalog.
#include "collect/stack_builder.h"

namespace dcprof::collect {
namespace {

/// Files come and go in a long recording, and the places in them would stay.
constexpr size_t kMostRememberedPlaces = 1 << 18;

bool has_image(const Frame& frame) {
    return frame.kind == CodeKind::file || frame.kind == CodeKind::vdso;
}

}  // namespace

StackId StackBuilder::build(const Sample& sample, std::span<const Frame> user,
                            std::span<const uint64_t> kernel) {
    std::vector<Step>& path = paths_[sample.cpu % paths_.size()];

    // The frames that this stack shares with the last one.
    const size_t comparable = std::min(user.size(), path.size());
    auto frame = user.rbegin();
    size_t depth = 0;
    while (depth < comparable && has_image(*frame) &&
           path[depth].place == Place{frame->file, frame->offset - frame->back_step()}) {
        ++depth;
        ++frame;
    }

    StackId stack = depth > 0 ? path[depth - 1].stack : kEmptyStack;
    const auto push = [&](const Place& place, LocationId location) {
        if (depth == path.size() || path[depth].place != place) {
            path.resize(depth);
            path.push_back({place, catalog_.intern(Stack{stack, location})});
        }
        stack = path[depth++].stack;
    };
    const auto push_located = [&](LocationId location) {
        push({kLocated, index_of(location)}, location);
    };

    for (; frame != user.rend(); ++frame) {
        const uint64_t address = frame->address - frame->back_step();
        const Place place{frame->file, frame->offset - frame->back_step()};
        if (frame->kind == CodeKind::unknown) {
            push_located(catalog_.intern_unknown(frame->problem, address));
        } else if (const LocationId location = has_image(*frame) ? locate(place) : kNoLocation;
                   location != kNoLocation) {
            push(place, location);
        } else {
            push_located(jit_.locate(catalog_[sample.task], address, sample.time));
        }
    }
    for (size_t i = kernel.size(); i-- > 0;) {
        push_located(kernel_.locate(kernel[i] - (i > 0 ? 1 : 0), sample.time));
    }
    if (stack == kEmptyStack) {
        push_located(catalog_.intern_unknown(Unnamed::no_address, 0));
    }
    return stack;
}

LocationId StackBuilder::locate(const Place& place) {
    if (const auto known = locations_.find(place); known != locations_.end()) [[likely]] {
        return known->second;
    }
    Files::File& file = files_.open(place.file);
    if (file.found.problem == Unnamed::not_elf && file.record.deleted) {
        return kNoLocation;
    }
    Location location{.offset = place.offset, .image = files_.image_id(file)};
    if (file.found.image) {
        if (const auto symbol = file.found.image->symbol_at(place.offset)) {
            location.symbol = catalog_.intern(location.image, *symbol);
        }
    }
    if (locations_.size() == kMostRememberedPlaces) {
        locations_.clear();
    }
    return locations_[place] = catalog_.intern(location);
}

void StackBuilder::forget_ids() {
    locations_ = {};
    paths_ = {};
}

}  // namespace dcprof::collect
