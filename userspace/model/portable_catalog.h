// SPDX-License-Identifier: GPL-2.0-or-later
// A catalog's code as it is on every host that runs the same files: without the addresses at which
// the kernel or generated code happened to lie, and with a hash of each image, frame and stack.
#pragma once

#include <vector>

#include "model/catalog.h"

namespace dcprof {

/// A hash of numbers and texts that never changes, since stores keep it.
class ContentHash {
public:
    template <typename... Values>
    explicit ContentHash(const Values&... values) {
        (add(values), ...);
    }

    template <typename T>
    void add(const T& value) {
        if constexpr (std::is_convertible_v<T, std::string_view>) {
            add_text(value);
        } else {
            add_number(static_cast<uint64_t>(value));
        }
    }

    uint64_t value() const { return value_; }

private:
    void add_text(std::string_view text);
    void add_number(uint64_t number);

    uint64_t value_ = 0;
};

class PortableCatalog {
public:
    /// Covers the rows that the catalog has now.
    explicit PortableCatalog(const Catalog& catalog);

    ImageInfo image(ImageId id) const;
    /// Moves an offset in the image, and the symbol that covers it if there is one, to match.
    Offset move(ImageId id, Offset offset, Symbol* symbol) const;

    // They are 0 for no image and for the empty stack.
    uint64_t hash(ImageId id) const { return images_[index_of(id)]; }
    uint64_t hash(LocationId id) const { return locations_[index_of(id)]; }
    uint64_t hash(StackId id) const { return stacks_[index_of(id)]; }

private:
    const Catalog& catalog_;
    std::vector<uint64_t> images_;
    std::vector<uint64_t> locations_;
    std::vector<uint64_t> stacks_;
};

}  // namespace dcprof
