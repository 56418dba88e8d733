// SPDX-License-Identifier: GPL-2.0-or-later
// The tables that have short cuts answer as the standard containers do.
#include <rapidcheck.h>

#include <map>
#include <set>
#include <tuple>

#include "analysis/weight.h"
#include "binary/by_start.h"
#include "binary/fdes.h"
#include "model/catalog.h"
#include "unit.h"

namespace dcprof {
namespace {

template <typename Id = size_t>
Id one_of_first(size_t count) {
    return static_cast<Id>(*rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, count)));
}

TEST(a_catalog_has_each_location_and_stack_once) {
    ck_assert(rc::check([] {
        Catalog catalog;
        const std::array images{catalog.intern(ImageInfo{.path = "a"}),
                                catalog.intern(ImageInfo{.path = "b"})};
        std::map<std::tuple<ImageId, Offset, SymbolId>, LocationId> locations;
        std::map<std::pair<StackId, LocationId>, StackId> stacks;
        for (int i = 0; i < 200; i++) {
            const Location place{one_of_first(2) << 32 | one_of_first(2), images[one_of_first(2)],
                                 one_of_first<SymbolId>(2)};
            const LocationId location = catalog.intern(place);
            locations.try_emplace({place.image, place.offset, place.symbol}, location);
            RC_ASSERT(catalog[location] == place);
            RC_ASSERT(catalog.locations().size() == locations.size() + 1);

            const Stack stack{one_of_first<StackId>(std::min<size_t>(stacks.size() + 1, 12)),
                              location};
            const StackId id = catalog.intern(stack);
            stacks.try_emplace({stack.caller, location}, id);
            RC_ASSERT(catalog[id] == stack);
            RC_ASSERT(catalog.stacks().size() == stacks.size() + 1);
        }
    }));
}

TEST(a_tree_of_stacks_is_interned_as_its_rows_are_one_by_one) {
    ck_assert(rc::check([] {
        Catalog catalog;
        const ImageId image = catalog.intern(ImageInfo{.path = "a"});
        const std::vector<LocationId> locations =
            catalog.intern(std::array<Location, 4>{{{1, image}, {2, image}, {}, {1, image}}});
        RC_ASSERT(locations[2] == kNoLocation && locations[3] == locations[0]);
        Table<StackId, Stack> tree;
        std::vector<StackId> ids{tree.add({})};
        for (int part = 0; part < 8; part++) {
            for (size_t left = one_of_first(40); left > 0; left--) {
                const size_t back = one_of_first(3) == 0 ? one_of_first(tree.size()) : 0;
                tree.add(
                    {static_cast<StackId>(tree.size() - 1 - back), locations[one_of_first(4)]});
            }
            catalog.intern(tree, ids);
        }
        const size_t known = catalog.stacks().size();
        RC_ASSERT(std::set(ids.begin(), ids.end()).size() == known);
        for (size_t row = 1; row < tree.size(); row++) {
            const auto [caller, location] = tree[static_cast<StackId>(row)];
            RC_ASSERT(catalog.intern(Stack{ids[index_of(caller)], location}) == ids[row]);
        }
        RC_ASSERT(catalog.stacks().size() == known);
    }));
}

TEST(rows_by_start_are_found_as_by_a_binary_search) {
    ck_assert(rc::check([](std::vector<uint64_t> starts, uint64_t anywhere) {
        const size_t shift = one_of_first(64);
        std::ranges::sort(starts);
        std::vector<binary::FdeRange> rows;
        std::vector<uint64_t> addresses{0, UINT64_MAX, anywhere >> shift};
        for (uint64_t& start : starts) {
            rows.push_back({start >>= shift});
            addresses.insert(addresses.end(), {start - 1, start, start + 1});
        }
        const binary::ByStart table(rows);
        for (const uint64_t address : addresses) {
            RC_ASSERT(table.after(address) - table.begin() ==
                      std::ranges::upper_bound(starts, address) - starts.begin());
        }
    }));
}

TEST(cells_add_up_by_column) {
    ck_assert(rc::check([] {
        analysis::Cells cells;
        std::map<size_t, analysis::Weight> sums;
        for (size_t left = one_of_first(6); left > 0; left--) {
            RC_ASSERT(cells.empty() == sums.empty());
            const size_t column = one_of_first(4);
            const analysis::Weight weight{.period = one_of_first(9), .samples = 1};
            cells.add(column, weight);
            sums[column] += weight;
            RC_ASSERT(std::ranges::equal(cells, sums, [](const auto& cell, const auto& sum) {
                return cell.column == sum.first && cell.weight == sum.second;
            }));
        }
        for (size_t column = 0; column < 5; column++) {
            RC_ASSERT(cells[column] == sums[column]);
        }
    }));
}

}  // namespace
}  // namespace dcprof
