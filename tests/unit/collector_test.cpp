// SPDX-License-Identifier: GPL-2.0-or-later
// The collector, on traces that are made up.
#include "collect/collector.h"

#include <link.h>

#include <dlfcn.h>
#include <random>

#include "sample_log.h"
#include "store/catalog_feed.h"
#include "unit.h"

namespace dcprof::collect {
namespace {

constexpr FileKey kKey{kFirstFileKey};

Frame frame_in_file(Offset offset, bool is_return_address = false) {
    const Mapping mapping{0, UINT32_MAX, 0, kKey, CodeKind::file};
    return Frame::in(&mapping, offset, is_return_address);
}

struct Collecting {
    explicit Collecting(test::SampleLog& samples)
        : log(samples), images({}, log), feed(log.catalog, log), collector({}, {}, images, feed) {
        collector.log().add_event({.name = "cycles"});
    }

    void add(std::span<const Frame> frames, uint32_t cpu = 0) {
        const ThreadState thread{.name = "app"};
        collector.add({.cpu = cpu, .thread = &thread, .user = frames});
    }

    std::vector<Location> stack_of(const Sample& sample) const {
        std::vector<Location> frames;
        for (StackId id = sample.stack; id != kEmptyStack; id = log.catalog[id].caller) {
            frames.push_back(log.catalog[log.catalog[id].location]);
        }
        return frames;
    }

    test::SampleLog& log;
    images::ImageCache images;
    store::CatalogFeed feed;
    Collector collector;
};

TEST(a_file_that_is_announced_again_is_the_new_one) {
    test::SampleLog log;
    Collecting run(log);
    for (const char* path : {"/nowhere/first", "/nowhere/second"}) {
        run.collector.announce({.key = kKey, .path = path});
        // The same places each time, below a caller and alone.
        const std::array frames{frame_in_file(8), frame_in_file(32, true)};
        for (const size_t depth : {2, 1, 2}) {
            run.add({frames.data(), depth});
            run.collector.flush();
            ck_assert_uint_eq(run.stack_of(log.samples.back()).size(), depth);
            for (const Location& place : run.stack_of(log.samples.back())) {
                ASSERT_TEXT(log.catalog[place.image].path, path);
            }
        }
    }
}

TEST(a_name_from_another_input_is_not_taken_over) {
    test::SampleLog log;
    const auto sample_at = [&](Offset offset) {
        Collecting run(log);
        run.collector.announce({.key = kKey, .path = "/nowhere/app"});
        run.add(std::array{frame_in_file(offset)});
        run.collector.flush();
        return run.stack_of(log.samples.back()).front();
    };
    const ImageId image = sample_at(8).image;
    log.catalog.intern(Location{16, image, log.catalog.intern(image, {"claimed", 16, 8})});
    ck_assert(sample_at(16) == (Location{16, image, kNoSymbol}));
}

TEST(every_frame_gets_the_name_that_its_image_gives) {
    Dl_info libc{};
    ck_assert(::dladdr(reinterpret_cast<void*>(&::dl_iterate_phdr), &libc) != 0);
    test::SampleLog log;
    Collecting run(log);
    run.collector.announce({.key = kKey, .path = libc.dli_fname});
    images::Image& image = *run.collector.files().open(kKey).found.image;

    // Stacks that share outer frames, come back, and lie close together in the code.
    std::mt19937_64 random(1);  // NOLINT(cert-msc*): seeded on purpose
    std::vector<std::vector<Frame>> stacks{{}};
    for (int i = 0; i < 30'000; ++i) {
        std::vector<Frame> stack =
            stacks[random() % 2 == 0 ? stacks.size() - 1 : random() % stacks.size()];
        stack.erase(stack.begin(),
                    stack.begin() + std::min<ptrdiff_t>(std::ssize(stack), 1 + random() % 4));
        for (uint64_t more = 1 + random() % 4; more > 0; --more) {
            const Offset offset =
                random() % 2 == 0 ? random() % image.info().size : 0x26000 + random() % 0x4000;
            stack.insert(stack.begin(), random() % 50 == 0 ? Frame::unknown(offset, Unnamed::guest)
                                                           : frame_in_file(offset + 1, more > 1));
        }
        run.add(stacks.emplace_back(stack), i / 100 % 3 * 128);
        if (random() % 5000 == 0) {
            run.collector.end_chunk();
        }
    }
    run.collector.flush();

    ck_assert_uint_eq(log.samples.size(), stacks.size() - 1);
    size_t named = 0;
    size_t wrong = 0;
    for (size_t i = 0; i < log.samples.size(); ++i) {
        const std::vector<Location> got = run.stack_of(log.samples[i]);
        wrong += got.size() != stacks[i + 1].size() ? 1 : 0;
        for (size_t depth = 0; wrong == 0 && depth < got.size(); ++depth) {
            const Frame& frame = stacks[i + 1][depth];
            const Symbol expected = frame.file == kKey
                                        ? image.symbol_at(got[depth].offset).value_or(Symbol{})
                                        : Symbol{};
            wrong += frame.address - got[depth].offset > frame.back_step() ||
                             expected != static_cast<const Symbol&>(log.catalog[got[depth].symbol])
                         ? 1
                         : 0;
            named += expected.size != 0 ? 1 : 0;
        }
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_gt(named, 30'000);
}

}  // namespace
}  // namespace dcprof::collect
