// SPDX-License-Identifier: GPL-2.0-or-later
// A stack comes after its caller in the catalog, so one pass does it.
#include "analysis/machinery.h"

namespace dcprof::analysis {

std::vector<StackId> without_machinery(Catalog& catalog, Functions& functions) {
    const auto may_be_program = [](const ImageInfo& image) {
        return image.kind == ImageKind::interpreted || image.kind == ImageKind::anonymous;
    };
    if (std::ranges::none_of(catalog.images(), may_be_program)) {
        return {};
    }
    std::vector<StackId> left(catalog.stacks().size());
    std::vector<runtime::MachineryFilter> filters(left.size());
    for (size_t index = 1; index < left.size(); ++index) {
        const auto id = static_cast<StackId>(index);
        const auto [caller, location] = catalog[id];
        runtime::MachineryFilter& filter = filters[index] = filters[index_of(caller)];
        bool is_hidden = false;
        if (filter.is_in_program() || may_be_program(catalog[catalog[location].image])) {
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
