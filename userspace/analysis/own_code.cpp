// SPDX-License-Identifier: GPL-2.0-or-later
// Tells a program's own code from the system's, by the names of images and functions.
#include "analysis/own_code.h"

#include <algorithm>

#include "analysis/short_name.h"
#include "model/wait_marks.h"

namespace dcprof::analysis {

bool is_system_code(const Functions& functions, FunctionId id) {
    if (functions[id].is_script) {
        return false;
    }
    const std::string_view image = functions.image_name(functions[id].image);
    for (const std::string_view start : {"libc.so", "libc-2.", "libpthread", "ld-linux", "ld-musl",
                                         "libstdc++.so", "libc++.so", "[vdso"}) {
        if (image.starts_with(start)) {
            return true;
        }
    }
    // Templates and static libraries put such code into the program's own file.
    const std::string name = short_name(functions[id].name);
    return name.starts_with("std::") || name.starts_with("__");
}

LocationId own_location(const Catalog& catalog, Functions& functions, StackId stack) {
    LocationId first_in_user = kNoLocation;
    for (StackId at = stack; at != kEmptyStack; at = catalog[at].caller) {
        const LocationId location = catalog[at].location;
        const FunctionId function = functions.at(location);
        // Below a waker's stack lies that of the thread that it woke.
        if (functions.image_name(functions[function].image) == kWakerImage) {
            return first_in_user != kNoLocation ? first_in_user : location;
        }
        if (functions[function].kernel || functions[function].image == kNoImage) {
            continue;
        }
        if (!is_system_code(functions, function)) {
            return location;
        }
        first_in_user = first_in_user != kNoLocation ? first_in_user : location;
    }
    return first_in_user != kNoLocation ? first_in_user : catalog[stack].location;
}

const Place& own_place(const Functions& functions, std::span<const Place> places) {
    const auto own = std::ranges::find_if(places, [&](const Place& place) {
        return !functions[place.file].starts_with("/usr/include/") &&
               !is_system_code(functions, place.function);
    });
    return own != places.end() ? *own : places.back();
}

// A stack comes after its caller in the catalog, so one pass does it.
std::vector<StackId> without_machinery(Catalog& catalog, Functions& functions) {
    if (std::ranges::none_of(catalog.images(), may_be_script)) {
        return {};
    }
    std::vector<StackId> left(catalog.stacks().size());
    std::vector<runtime::MachineryFilter> filters(left.size());
    for (size_t index = 1; index < left.size(); ++index) {
        const auto id = static_cast<StackId>(index);
        const auto [caller, location] = catalog[id];
        runtime::MachineryFilter& filter = filters[index] = filters[index_of(caller)];
        bool is_hidden = false;
        if (filter.is_in_program() || may_be_script(catalog[catalog[location].image])) {
            const Function& function = functions[functions.at(location)];
            if (function.is_script || function.name == runtime::kCollecting) {
                filter.enter(function.language, function.name);
            } else {
                is_hidden =
                    filter.hides(functions.image_name(catalog[location].image), function.name);
            }
        }
        const StackId outer = left[index_of(caller)];
        left[index] = is_hidden         ? outer
                      : outer == caller ? id
                                        : catalog.intern(Stack{outer, location});
    }
    return left;
}

}  // namespace dcprof::analysis
