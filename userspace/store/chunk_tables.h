// SPDX-License-Identifier: GPL-2.0-or-later
// What the numbers of one chunk stand for in a catalog. A definition enters the catalog only when a
// trace uses it, and a number whose definition was lost stands for "none".
#pragma once

#include <tsl/robin_map.h>

#include "base/hash.h"
#include "model/catalog.h"
#include "store/block.h"
#include "store/row_map.h"

namespace dcprof::store {

class ChunkTables {
public:
    using Readers = SectionReaders<Section>;

    explicit ChunkTables(Catalog& catalog) : catalog_(catalog) { labels_.add({}); }

    /// Takes a block of definitions.
    void define(Readers& in);

    /// Null if it was lost.
    const EventId* event(uint64_t number) { return events_.find(number); }
    TaskId task(uint64_t number);
    LocationId caller(uint64_t number) {
        auto* known = callers_.find(number);
        if (known != nullptr && known->id == kNoLocation) [[unlikely]] {
            known->id = location(known->row.first, known->row.second);
        }
        return known != nullptr ? known->id : kNoLocation;
    }
    /// The next ones of a section of leaves.
    std::vector<LocationId> read_leaves(ByteReader& in, size_t most);

private:
    /// A definition, and its row in the catalog once it has one.
    template <typename Row, typename Id>
    struct Defined {
        Row row;
        Id id{};
    };

    /// Each sample reads one, so the symbol's text is kept elsewhere.
    struct Code {
        Location start;  ///< Its image and symbol are set at its first use.
        uint32_t image_number = 0;
        uint32_t symbol_index = 0;
        uint32_t flags = 0;
        bool is_used = false;

        Location at(uint32_t offset) const {
            return {start.offset + offset, start.image, start.symbol};
        }
    };

    void define_codes(Readers& in);
    ImageId image(uint64_t number);
    const Code& code(uint64_t number);
    void use(Code& code);
    LocationId location(uint64_t number, uint32_t offset);

    Catalog& catalog_;
    RowMap<EventId> events_;
    RowMap<LabelsId> labels_;
    RowMap<Defined<ImageInfo, ImageId>> images_;
    RowMap<Defined<Task, TaskId>> tasks_;
    RowMap<Code> codes_;
    std::vector<Symbol> symbols_;
    RowMap<Defined<std::pair<uint32_t, uint32_t>, LocationId>> callers_;  ///< Codes and offsets.
    tsl::robin_map<uint64_t, LocationId, MixedHash> renamable_;           ///< By code and offset.
};

}  // namespace dcprof::store
