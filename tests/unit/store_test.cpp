// SPDX-License-Identifier: GPL-2.0-or-later
// A recording gives back what went in, and all that is whole when it is cut or damaged.
#include <rapidcheck.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "analysis/profile.h"
#include "base/error.h"
#include "base/file.h"
#include "sample_log.h"
#include "store/catalog_log.h"
#include "store/reader.h"
#include "store/recent_blocks.h"
#include "unit.h"

namespace dcprof::store {
namespace {

using test::SampleLog;

/// A recording in memory, and where each block ends.
struct FileInMemory final : BlockSink {
    void on_block(const Block& block) override {
        blocks.on_block(block);
        ends.push_back({blocks.bytes_written(), blocks.traces_written(), block.info});
    }

    size_t block_bytes() const override { return largest_block; }

    std::string finish() {
        blocks.finish();
        return read_text_file(fmt::format("/proc/self/fd/{}", fd.get())).value_or("");
    }

    struct End {
        size_t bytes;
        size_t traces;
        BlockInfo info;
    };

    size_t largest_block = kMiB;
    Fd fd{::memfd_create("recording", MFD_CLOEXEC)};
    BlockFile blocks{fd.get(), "test"};
    std::vector<End> ends;
};

/// Random samples, written in small blocks.
struct MadeRecording {
    MadeRecording(uint64_t seed, size_t samples);

    SampleLog original;
    std::string bytes;
    FileInMemory file;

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
        location.symbol = original.catalog.intern(
            location.image, {fmt::format("f{}", start), start, 8, start % 16 == 0 ? "a.py" : "",
                             start % 16 == 0 ? 7U : 0U});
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
            .task = catalog.intern(
                Task{.pid = tid / 2,
                     .tid = tid,
                     .name = fmt::format("t{}", tid),
                     .executable = some_image(),
                     .cgroup = "/a",
                     .labels = catalog.intern(Labels().on_host(std::to_string(tid % 3)))}),
            .cpu = static_cast<uint32_t>(wild(3)),
            .event = catalog.intern(Event{.name = below(2) == 0 ? "cycles" : "misses"}),
            .end = below(2) == 0 ? DCPROF_END_OUTERMOST : DCPROF_END_COPY,
            .from_group = below(9) == 0};
}

MadeRecording::MadeRecording(uint64_t seed, size_t samples) : random_(seed) {
    original.catalog.add_session({.backend = "module", .command_line = {"a", "", "b c"}});
    original.catalog.count(Counter::throttled, below(3));
    for (size_t i = 0; i < samples; ++i) {
        original.samples.push_back(some_sample());
    }
    file.largest_block = 200;
    log_samples(original.catalog, original, file);
    bytes = file.finish();
}

SampleLog read_back(std::string_view bytes, const ReadOptions& options = {}) {
    const Fd nothing(::memfd_create("empty", MFD_CLOEXEC));
    SampleLog log;
    read_recording(nothing.get(), as_bytes(bytes), "test", log.catalog, log, log, options);
    return log;
}

/// A log of one event, whose clock is Unix time less a second.
struct SimpleLog : Log {
    explicit SimpleLog(BlockSink& sink) : Log(sink) {
        add_session({.wall_clock_offset = kSecond});
        add_event({.name = "cycles"});
    }

    LogFrame function(const std::string& name) {
        return {define(define(ImageInfo{.kind = ImageKind::file, .path = "/app"}), {name, 0, 8},
                       kIsFunction)};
    }

    void sample(LogFrame frame, Nanoseconds time = 0) {
        add({.time = time}, kNoTask, {}, 0, frame);
    }
};

std::string leaf_names(const SampleLog& log) {
    std::string names;
    for (const Sample& sample : log.samples) {
        const std::string& name =
            log.catalog[log.catalog[log.catalog[sample.stack].location].symbol].name;
        names += name.empty() ? "?" : name;
    }
    return names;
}

/// Chunks 0 to 3, each of a second, with three samples in a function "a" to "d".
void log_four_chunks(BlockSink& sink) {
    SimpleLog log(sink);
    for (char name = 'a'; name <= 'd'; ++name) {
        const LogFrame frame = log.function({name});
        for (Nanoseconds third = 0; third < 3; ++third) {
            log.sample(frame, (name - 'a') * kSecond + third * kSecond / 3);
            log.flush();
        }
        log.end_chunk();
    }
}

TEST(a_recording_gives_back_what_went_in) {
    ck_assert(rc::check([](uint64_t seed) {
        const MadeRecording made(seed, *rc::gen::inRange(0, 200));
        const SampleLog log = read_back(made.bytes);
        RC_ASSERT(log.lines() == made.original.lines());
        RC_ASSERT(log.warnings.empty());
        RC_ASSERT(log.catalog.sessions() == made.original.catalog.sessions());
        RC_ASSERT(log.catalog.total(Counter::throttled) ==
                  made.original.catalog.total(Counter::throttled));
    }));
}

TEST(a_recording_cut_at_any_offset_gives_its_whole_blocks) {
    const MadeRecording made(1, 30);
    for (size_t size = 1; size < made.bytes.size(); ++size) {
        const auto cut =
            std::ranges::upper_bound(made.file.ends, size, {}, &FileInMemory::End::bytes);
        std::vector<std::string> expected = made.original.lines();
        expected.resize(cut == made.file.ends.begin() ? 0 : cut[-1].traces);
        const SampleLog log = read_back(made.bytes.substr(0, size));
        ck_assert_msg(
            log.lines() == expected && log.warnings.find("incomplete") != std::string::npos,
            "cut at %zu", size);
    }
}

TEST(a_flipped_bit_at_any_offset_is_reported_and_stays_in_its_chunk) {
    FileInMemory file;
    log_four_chunks(file);
    const std::string whole = file.finish();
    for (size_t at = 0; at < file.ends.back().bytes; ++at) {
        std::string bytes = whole;
        bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
        const SampleLog log = read_back(bytes);
        const BlockInfo hit =
            std::ranges::upper_bound(file.ends, at, {}, &FileInMemory::End::bytes)->info;
        const size_t lost = hit.type == BlockType::begin ? 3 : 1;
        ck_assert_msg(leaf_names(log) == std::string("aaabbbcccddd").erase(3 * hit.chunk, lost) &&
                          log.catalog.total(Counter::lost_damaged) == lost &&
                          log.warnings.find("damaged") != std::string::npos,
                      "flipped at %zu", at);
    }
}

TEST(lost_definitions_misname_nothing) {
    FileInMemory file;
    SimpleLog log(file);
    const LogFrame first = log.function("a");
    for (const char* name : {"b", "c", "d"}) {
        log.sample(first);
        log.sample(log.function(name));
        log.flush();
    }
    std::string bytes = file.finish();
    bytes[file.ends[2].bytes - 1] ^= 1;
    ASSERT_TEXT(leaf_names(read_back(bytes)), "aba?ad");
}

TEST(blocks_and_files_are_skipped_by_the_times_in_their_headers) {
    FileInMemory file;
    log_four_chunks(file);
    ck_assert(times_of_recording(file.fd.get()) == TimeRange{});
    const std::string bytes = file.finish();
    ck_assert(times_of_recording(file.fd.get()) ==
              (TimeRange{kSecond, 4 * kSecond + 2 * kSecond / 3 + 1}));
    const SampleLog log = read_back(bytes, {.times = {5 * kSecond / 2, 7 * kSecond / 2}});
    ASSERT_TEXT(leaf_names(log) + log.warnings, "bcc");
}

TEST(recent_blocks_keep_the_definitions_that_they_need) {
    struct Ring final : BlockSink {
        void on_block(const Block& block) override {
            blocks.add(block);
            while (blocks.trace_count() > 4) {
                blocks.drop_oldest();
            }
        }
        RecentBlocks blocks;
    } ring;
    log_four_chunks(ring);
    FileInMemory file;
    ring.blocks.write_to(file.blocks);
    const SampleLog log = read_back(file.finish());
    ASSERT_TEXT(leaf_names(log) + log.warnings, "cddd");
    ck_assert_uint_eq(log.catalog.total(Counter::aged_out), 8);
}

TEST(a_late_name_is_not_given_to_later_code_at_its_address) {
    FileInMemory file;
    SimpleLog log(file);
    const ImageId jit = log.define(ImageInfo{.kind = ImageKind::anonymous, .path = "[jit]"});
    const LogFrame first{log.define(jit, {.start = 16}, kMayBeRenamed)};
    log.sample(first);
    log.flush();
    log.rename(first, log.define(jit, {"f", 16, 8}, kIsFunction));
    log.sample({log.define(jit, {.start = 16}, kMayBeRenamed)});
    log.flush();
    const std::string bytes = file.finish();
    // Nor does one reach back into the recording before.
    ASSERT_TEXT(leaf_names(read_back(bytes + bytes)), "f?f?");
}

TEST(a_stored_line_reaches_the_report_and_an_unknown_attachment_is_skipped) {
    FileInMemory file;
    SimpleLog log(file);
    const ImageId python =
        log.define(ImageInfo{.kind = ImageKind::interpreted, .path = "[python]"});
    const LogFrame frame{log.define(python, {"Ledger.settle", 0, 1, "ledger.py", 10}, kIsFunction),
                         12};
    const Attachment future{Attachment::Type{200}, as_bytes("sixteen bytes...")};
    log.add({.attachments = {&future, 1}}, kNoTask, {}, 0, frame);
    log.flush();

    Notices notices;
    analysis::Profile profile(std::make_shared<images::ImageCache>(images::SearchPaths{}, notices),
                              {});
    read_recording(file.fd.get(), as_bytes(file.finish()), "test", profile.catalog(), profile,
                   notices);
    profile.finish();
    ck_assert_uint_eq(profile.recorded_samples(), 1);
    analysis::Functions& functions = profile.functions();
    const analysis::Place place =
        functions.places_at(profile.leaf(profile.buckets().at(0))).front();
    ASSERT_TEXT(
        fmt::format("{} {}:{} from {}", functions[place.function].name, functions[place.file],
                    place.line, functions.first_line(place.function).line),
        "Ledger.settle ledger.py:12 from 10");
}

TEST(a_recording_appended_to_a_cut_one_is_whole) {
    const MadeRecording first(4, 30);
    const MadeRecording second(5, 30);
    const auto& ends = first.file.ends;
    const SampleLog log = read_back(first.bytes.substr(0, ends[2].bytes - 9) + second.bytes);
    const std::vector<std::string> lines = log.lines();
    ck_assert_uint_eq(lines.size(), ends[1].traces + 30);
    ck_assert(std::vector(lines.end() - 30, lines.end()) == second.original.lines());
}

TEST(a_newer_format_is_refused_by_its_number) {
    MadeRecording made(6, 1);
    auto header = load<BlockHeader>(as_bytes(made.bytes).data());
    header.version = kFormatVersion + 1;
    header.header_crc = header.expected_crc();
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
