// SPDX-License-Identifier: GPL-2.0-or-later
// A recording gives back what went in, and all that is whole when it is cut or damaged.
#include <rapidcheck.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "base/error.h"
#include "base/file.h"
#include "sample_log.h"
#include "store/chunk.h"
#include "store/reader.h"
#include "store/writer.h"
#include "unit.h"

namespace dcprof::store {
namespace {

using test::SampleLog;

/// Random samples, written in chunks.
struct MadeRecording {
    MadeRecording(uint64_t seed, size_t chunks, size_t samples_in_chunk);

    SampleLog original;
    std::string bytes;
    std::vector<size_t> chunk_ends;

private:
    uint64_t below(uint64_t bound) { return random_() % bound; }
    /// Mostly small, now and then of any size.
    uint64_t wild(uint64_t bound) { return below(8) == 0 ? random_() : below(bound); }
    ImageId some_image();
    LocationId some_location();
    Sample some_sample();

    std::mt19937_64 random_;
    Nanoseconds time_ = 0;
};

ImageId MadeRecording::some_image() {
    return original.catalog.intern(
        ImageInfo{.kind = ImageKind::file, .path = fmt::format("/lib/{}\n\xff", below(4))});
}

LocationId MadeRecording::some_location() {
    Location location{.offset = wild(40), .image = some_image()};
    if (below(4) != 0) {
        const Offset start = location.offset & ~Offset{7};
        location.symbol =
            original.catalog.intern(location.image, {fmt::format("f{}", start), start, 8});
    }
    return original.catalog.intern(location);
}

Sample MadeRecording::some_sample() {
    Catalog& catalog = original.catalog;
    auto stack = static_cast<StackId>(below(catalog.stacks().size()));
    for (uint64_t depth = below(4); depth > 0 || stack == kEmptyStack; depth -= depth > 0 ? 1 : 0) {
        stack = catalog.intern(Stack{stack, some_location()});
    }
    const auto tid = static_cast<uint32_t>(below(5));
    return {.time = time_ += wild(1000),
            .period = wild(2),
            .stack = stack,
            .task = catalog.intern(Task{.pid = tid / 2,
                                        .tid = tid,
                                        .name = fmt::format("t{}", tid),
                                        .executable = some_image(),
                                        .cgroup = "/a"}),
            .cpu = static_cast<uint32_t>(wild(3)),
            .event = catalog.intern(Event{.name = below(2) == 0 ? "cycles" : "misses"}),
            .end = static_cast<StackEnd>(below(6)),
            .from_group = below(9) == 0};
}

MadeRecording::MadeRecording(uint64_t seed, size_t chunks, size_t samples_in_chunk)
    : random_(seed) {
    const Fd file(::memfd_create("recording", MFD_CLOEXEC));
    original.catalog.add_session({.backend = "module", .command_line = {"a", "", "b c"}});
    Writer writer(original.catalog, file.get(), "test");
    for (size_t chunk = 0; chunk < chunks; ++chunk) {
        for (size_t i = 0; i < samples_in_chunk; ++i) {
            writer.on_samples({&original.samples.emplace_back(some_sample()), 1});
        }
        original.catalog.count(Counter::throttled, below(3));
        writer.flush();
        chunk_ends.push_back(writer.bytes_written());
    }
    writer.finish();
    bytes = read_text_file(fmt::format("/proc/self/fd/{}", file.get())).value_or("");
}

SampleLog read_back(std::string_view bytes) {
    const Fd nothing(::memfd_create("empty", MFD_CLOEXEC));
    SampleLog log;
    read_recording(nothing.get(), as_bytes(bytes), "test", log.catalog, log, log);
    return log;
}

TEST(a_recording_gives_back_what_went_in) {
    ck_assert(rc::check([](uint64_t seed) {
        const MadeRecording made(seed, *rc::gen::inRange(1, 5), *rc::gen::inRange(0, 60));
        const SampleLog log = read_back(made.bytes);
        RC_ASSERT(log.lines() == made.original.lines());
        RC_ASSERT(log.warnings.empty());
        RC_ASSERT(log.catalog.sessions() == made.original.catalog.sessions());
        RC_ASSERT(log.catalog.total(Counter::throttled) ==
                  made.original.catalog.total(Counter::throttled));
    }));
}

TEST(a_recording_cut_at_any_offset_gives_its_whole_chunks) {
    const MadeRecording made(1, 4, 5);
    for (size_t size = 1; size < made.bytes.size(); ++size) {
        const auto whole = std::upper_bound(made.chunk_ends.begin(), made.chunk_ends.end(), size) -
                           made.chunk_ends.begin();
        std::vector<std::string> expected = made.original.lines();
        expected.resize(5 * static_cast<size_t>(whole));
        const SampleLog log = read_back(made.bytes.substr(0, size));
        ck_assert_msg(
            log.lines() == expected && log.warnings.find("incomplete") != std::string::npos,
            "cut at %zu", size);
    }
}

TEST(a_flipped_bit_at_any_offset_is_mended_and_reported) {
    const MadeRecording made(2, 3, 4);
    const std::vector<std::string> expected = made.original.lines();
    for (size_t at = 0; at < made.bytes.size(); ++at) {
        std::string bytes = made.bytes;
        bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
        const SampleLog log = read_back(bytes);
        ck_assert_msg(log.lines() == expected && log.warnings.find("flipped") != std::string::npos,
                      "flipped at %zu", at);
    }
}

TEST(a_ruined_chunk_is_counted_and_misnames_nothing) {
    MadeRecording made(3, 4, 50);
    made.bytes.replace(made.chunk_ends[0] + 60, 16, 16, 'x');
    const SampleLog log = read_back(made.bytes);
    ck_assert(log.warnings.find("damaged") != std::string::npos);
    ck_assert_uint_eq(log.catalog.total(Counter::lost_damaged), 50);
    ck_assert_uint_eq(log.samples.size(), 150);
    size_t named = 0;
    for (size_t i = 0; i < log.samples.size(); ++i) {
        const Catalog& truth = made.original.catalog;
        const Location was =
            truth[truth[made.original.samples[i < 50 ? i : i + 50].stack].location];
        const Location is = log.catalog[log.catalog[log.samples[i].stack].location];
        if (is.symbol != kNoSymbol) {
            ASSERT_TEXT(log.catalog[is.symbol].name, truth[was.symbol].name);
            named += i >= 50 ? 1 : 0;
        }
    }
    ck_assert_uint_gt(named, 10);
}

TEST(a_late_name_is_not_given_to_later_code_at_its_address) {
    const Fd file(::memfd_create("recording", MFD_CLOEXEC));
    SampleLog original;
    Catalog& catalog = original.catalog;
    Writer writer(catalog, file.get(), "test");
    const ImageId jit = catalog.intern(ImageInfo{.kind = ImageKind::anonymous, .path = "[jit]"});
    const auto sample_unnamed = [&] {
        const LocationId location = catalog.intern(Location{.offset = 16, .image = jit});
        original.samples.push_back({.stack = catalog.intern(Stack{.location = location}),
                                    .event = catalog.intern(Event{.name = "cycles"})});
        writer.on_samples({&original.samples.back(), 1});
        writer.flush();
        return location;
    };
    const LocationId first = sample_unnamed();
    catalog.name_late(first, catalog.intern(jit, {"first", 16, 8}));
    ck_assert(sample_unnamed() != first);
    writer.finish();
    const std::string path = fmt::format("/proc/self/fd/{}", file.get());
    const std::string bytes = read_text_file(path).value_or("");
    const std::vector<std::string> once = original.lines();
    ck_assert(read_back(bytes).lines() == once);
    // Nor does one reach back into the recording before.
    const std::vector<std::string> twice = read_back(bytes + bytes).lines();
    ck_assert(twice == (std::vector{once[0], once[1], once[0], once[1]}));
}

TEST(a_new_place_in_a_flat_profile_costs_no_more_than_its_offset) {
    constexpr size_t kPlaces = 10'000;
    const Fd file(::memfd_create("recording", MFD_CLOEXEC));
    SampleLog original;
    Catalog& catalog = original.catalog;
    const ImageId image = catalog.intern(ImageInfo{.kind = ImageKind::file, .path = "/app"});
    for (Offset offset = 0; offset < kPlaces; ++offset) {
        original.samples.push_back(
            {.stack = catalog.intern(Stack{.location = catalog.intern(Location{offset, image})}),
             .event = catalog.intern(Event{.name = "cycles"})});
    }
    Writer writer(catalog, file.get(), "test");
    writer.on_samples(original.samples);
    writer.finish();
    // Offsets that rise by one compress to nothing.
    ck_assert_uint_lt(writer.bytes_written(), kPlaces / 10);
    const std::string path = fmt::format("/proc/self/fd/{}", file.get());
    ck_assert(read_back(read_text_file(path).value_or("")).lines() == original.lines());
}

TEST(a_recording_appended_to_a_cut_one_is_whole) {
    const MadeRecording first(4, 2, 5);
    const MadeRecording second(5, 2, 5);
    const SampleLog log = read_back(first.bytes.substr(0, first.chunk_ends[1] - 9) + second.bytes);
    const std::vector<std::string> lines = log.lines();
    ck_assert_uint_eq(lines.size(), 15);
    ck_assert(std::vector(lines.begin() + 5, lines.end()) == second.original.lines());
}

TEST(a_newer_format_is_refused_by_its_number) {
    MadeRecording made(6, 1, 1);
    auto header = load<ChunkHeader>(as_bytes(made.bytes).data());
    header.version = kFormatVersion + 1;
    header.header_crc =
        crc_of(std::as_bytes(std::span(&header, 1)).first(offsetof(ChunkHeader, header_crc)));
    std::memcpy(made.bytes.data(), &header, sizeof header);
    std::string message;
    try {
        read_back(made.bytes);
    } catch (const Error& error) {
        message = error.what();
    }
    ck_assert(message.find("use a newer dcprof") != std::string::npos);
}

}  // namespace
}  // namespace dcprof::store
