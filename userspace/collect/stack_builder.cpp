// SPDX-License-Identifier: GPL-2.0-or-later
// Turns the frames of a sample into a stack of the catalog.
#include "collect/stack_builder.h"

#include "unwind/unwinder.h"

namespace dcprof::collect {
namespace {

bool has_image(const Frame& frame) {
    return frame.kind == CodeKind::file || frame.kind == CodeKind::vdso;
}

}  // namespace

[[gnu::noinline]] StackId StackBuilder::step_anew(StackId caller, Place place) {
    const ImageId image = image_of(place.file());
    if (image == kNoImage) [[unlikely]] {
        return kEmptyStack;
    }
    if (!place.precedes_return()) {
        return push(caller, locate(image, place));
    }
    RecentCall& call = calls_[hash_pair(place.offset(), index_of(image)) % kRecentCalls];
    if (call.offset != place.offset() || call.image != image) [[unlikely]] {
        call = {place.offset(), image, locate_call(image, place)};
    }
    return push(caller, call.location);
}

StackId StackBuilder::build(const Sample& sample, std::span<const Frame> user,
                            std::span<const uint64_t> kernel, const Kinship& kinship) {
    // A flat profile has no path to follow.
    if (user.size() == 1 && kernel.empty() && has_image(user[0])) {
        const StackId alone = step(kEmptyStack, Place(user[0]));
        if (alone != kEmptyStack) {
            return alone;
        }
    }
    Path& path = paths_[sample.cpu % paths_.size()];
    if (path.steps.size() < user.size()) [[unlikely]] {
        path.steps.resize(user.size());
    }
    Step* steps = path.steps.data();
    size_t known = path.depth;
    size_t depth = path.record == kinship.earlier ? std::min(kinship.shared, known) : 0;
    StackId stack = depth > 0 ? steps[depth - 1].stack : kEmptyStack;

    for (; depth < user.size(); ++depth) {
        const Frame& frame = user[user.size() - 1 - depth];
        const Place place(frame);
        if (!has_image(frame)) [[unlikely]] {
            break;
        }
        if (depth >= known || steps[depth].place != place) {
            known = 0;
            steps[depth] = {place, step(stack, place)};
            if (steps[depth].stack == kEmptyStack) [[unlikely]] {
                break;
            }
        }
        stack = steps[depth].stack;
    }
    path.depth = depth;
    path.record = kinship.number;

    if (depth < user.size()) [[unlikely]] {
        stack = push_unusual(stack, sample, user.first(user.size() - depth));
    }
    if (!kernel.empty()) {
        const std::span<const LocationId> frames = kernel_.locate(kernel, sample.time);
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
            stack = push(stack, *frame);
        }
    }
    return stack != kEmptyStack ? stack
                                : push(stack, catalog_.intern_unknown(Unnamed::no_address, 0));
}

StackId StackBuilder::push_unusual(StackId stack, const Sample& sample,
                                   std::span<const Frame> user) {
    for (auto frame = user.rbegin(); frame != user.rend(); ++frame) {
        const uint64_t address = frame->address - frame->back_step();
        const StackId in_file = has_image(*frame) ? step(stack, Place(*frame)) : kEmptyStack;
        if (in_file != kEmptyStack) {
            stack = in_file;
        } else if (frame->kind == CodeKind::unknown) {
            stack = push(stack, catalog_.intern_unknown(frame->problem, address));
        } else {
            stack = push(stack, jit_.locate(catalog_[sample.task], address, sample.time));
        }
    }
    return stack;
}

inline ImageId StackBuilder::image_of(FileKey key) {
    RecentFile& recent = recent_file(key);
    if (recent.key != key || recent.image == kNoImage) [[unlikely]] {
        Files::File& file = files_.open(key);
        if (file.is_generated) {
            return kNoImage;
        }
        recent = {key, files_.image_id(file)};
    }
    return recent.image;
}

LocationId StackBuilder::locate(ImageId image, Place place) {
    if (const LocationId known = catalog_.find(image, place.offset()); known >= first_own_) {
        return known;
    }
    Location location{.offset = place.offset(), .image = image};
    if (const auto& code = files_.open(place.file()).found.image) {
        location.symbol = name(*code, location);
    }
    return catalog_.intern(location);
}

LocationId StackBuilder::locate_call(ImageId image, Place place) {
    // Reading code costs page faults, so the call is looked for only at the edges of functions.
    // glibc's unwind entry for its signal trampoline begins a byte early.
    const LocationId location = locate(image, place);
    const ImageSymbol& symbol = catalog_[catalog_[location].symbol];
    if (place.offset() > symbol.start && place.offset() + 1 < symbol.start + symbol.size) {
        return location;
    }
    const auto& code = files_.open(place.file()).found.image;
    return code && unwind::follows_no_call(*code, place.offset() + 1)
               ? locate(image, {place.file(), place.offset() + 1})
               : location;
}

SymbolId StackBuilder::name(binary::Image& image, const Location& location) {
    const std::optional<binary::Image::Extent> extent = image.extent_at(location.offset);
    if (!extent) {
        return kNoSymbol;
    }
    // An image has one symbol at each start, so its name need be read only once.
    SymbolId& known = symbols_[{location.image, extent->start}];
    if (known == kNoSymbol || catalog_[known].size != extent->size) {
        const std::optional<Symbol> symbol = image.symbol_at(location.offset);
        known = symbol ? catalog_.intern(location.image, *symbol) : kNoSymbol;
    }
    return known;
}

void StackBuilder::forget_files() {
    recent_files_ = {};
    paths_ = {};
    recent_.assign(kRecentSteps, {});
}

void StackBuilder::forget_ids() {
    first_own_ = static_cast<LocationId>(catalog_.locations().size());
    symbols_ = {};
    forget_files();
    calls_.assign(kRecentCalls, {});
}

}  // namespace dcprof::collect
