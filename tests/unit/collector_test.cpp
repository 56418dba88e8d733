// SPDX-License-Identifier: GPL-2.0-or-later
// The collector, on records that no well-behaved source makes.
#include "collect/collector.h"

#include "sample_log.h"
#include "unit.h"

namespace dcprof::collect {
namespace {

TEST(a_file_that_is_announced_again_is_the_new_one) {
    constexpr FileKey kKey{1};
    test::SampleLog log;
    binary::ImageCache images({}, log);
    const auto collector = Collector::create({}, images, log.catalog, log, log);
    collector->on_session({}, {{.name = "cycles"}});
    const ThreadState thread{.name = "app"};
    for (const char* path : {"/nowhere/first", "/nowhere/second"}) {
        collector->on_file({.key = kKey, .path = path});
        // The same places each time, alone and below a caller.
        const std::array<Frame, 2> frames{
            {{.offset = 8, .file = kKey, .kind = CodeKind::file},
             {.offset = 32, .file = kKey, .kind = CodeKind::file, .is_return_address = true}}};
        for (const size_t depth : {1, 2}) {
            collector->on_sample({.user_frames = {frames.data(), depth}, .thread = &thread});
            collector->settle();
            for (StackId stack = log.samples.back().stack; stack != kEmptyStack;
                 stack = log.catalog[stack].caller) {
                const Location& place = log.catalog[log.catalog[stack].location];
                ASSERT_TEXT(log.catalog[place.image].path, path);
            }
        }
    }
}

TEST(a_name_from_another_input_is_not_taken_over) {
    constexpr FileKey kKey{1};
    test::SampleLog log;
    binary::ImageCache images({}, log);
    const auto sample_at = [&](Offset offset) {
        const auto collector = Collector::create({}, images, log.catalog, log, log);
        const ThreadState thread{.name = "app"};
        const Frame frame{.offset = offset, .file = kKey, .kind = CodeKind::file};
        collector->on_session({}, {{.name = "cycles"}});
        collector->on_file({.key = kKey, .path = "/nowhere/app"});
        collector->on_sample({.user_frames = {&frame, 1}, .thread = &thread});
        collector->settle();
        return log.catalog[log.catalog[log.samples.back().stack].location];
    };
    const ImageId image = sample_at(8).image;
    log.catalog.intern(Location{16, image, log.catalog.intern(image, {"claimed", 16, 8})});
    ck_assert(sample_at(16) == (Location{16, image, kNoSymbol}));
}

}  // namespace
}  // namespace dcprof::collect
