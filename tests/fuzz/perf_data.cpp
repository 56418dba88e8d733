// SPDX-License-Identifier: GPL-2.0-or-later
// A perf.data, through the collector and into a recording, which must read back the same.
#include "analysis/inventory.h"
#include "collect/collector.h"
#include "fuzz.h"
#include "report/inventory_view.h"
#include "source/perfdata/reader.h"
#include "store/reader.h"
#include "store/writer.h"

using namespace dcprof;

namespace {

struct Both final : SampleSink {
    Both(SampleSink& one, SampleSink& other) : first(one), second(other) {}

    void on_samples(std::span<const Sample> samples) override {
        first.on_samples(samples);
        second.on_samples(samples);
    }

    SampleSink& first;
    SampleSink& second;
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
    store::Writer writer(catalog, recording.get(), "recording");
    Both both(inventory, writer);
    binary::ImageCache images({}, notices);
    const auto collector = collect::Collector::create({}, images, catalog, both, notices);
    source::read_perf_data(fuzz::file_with(input), {}, "/nowhere/input", *collector, notices);
    collector->finish(0);
    writer.finish();

    Output out;
    report::write_inventory_text(inventory, out);

    Catalog catalog_again;
    analysis::Inventory again(catalog_again);
    ::lseek(recording.get(), 0, SEEK_SET);
    store::read_recording(recording.get(), {}, "recording", catalog_again, again, notices);
    fuzz::require(again.samples() == inventory.samples(), "the recording has every sample");
}
