// SPDX-License-Identifier: GPL-2.0-or-later
// A perf.data, through the collector and into a recording, which must read back the same.
#include "analysis/inventory.h"
#include "collect/collector.h"
#include "fuzz.h"
#include "report/formats.h"
#include "source/perfdata/reader.h"
#include "store/block_file.h"
#include "store/catalog_feed.h"
#include "store/reader.h"

using namespace dcprof;

namespace {

struct Both final : store::BlockSink {
    Both(BlockSink& one, BlockSink& other) : first(one), second(other) {}

    void on_block(const store::Block& block) override {
        first.on_block(block);
        second.on_block(block);
    }

    BlockSink& first;
    BlockSink& second;
};

}  // namespace

FUZZ_TARGET(input) {
    if (!source::is_perf_data(input)) {
        return;
    }
    Notices notices;
    Catalog catalog;
    analysis::Inventory inventory(catalog);
    const Fd recording = fuzz::file_with({});
    store::BlockFile writer(recording.get(), "recording");
    store::CatalogFeed feed(catalog, inventory);
    Both both(feed, writer);
    images::ImageCache images({}, notices);
    std::optional<collect::Collector> collector;
    std::optional<perf::Resolver> resolver;
    const auto make = [&](const Session& session) -> perf::Resolver& {
        return resolver.emplace(
            collector.emplace(collect::CollectorOptions{}, session, images, both));
    };
    source::read_perf_data(fuzz::file_with(input), {}, "/nowhere/input", make, notices);
    writer.finish();

    Output out;
    report::write_inventory_text(inventory, out);

    Catalog catalog_again;
    analysis::Inventory again(catalog_again);
    ::lseek(recording.get(), 0, SEEK_SET);
    store::read_recording(recording.get(), {}, "recording", catalog_again, again, notices);
    fuzz::require(again.samples() == inventory.samples(), "the recording has every sample");
}
