// SPDX-License-Identifier: GPL-2.0-or-later
// Profiles of made-up samples: idle time, clocks, waits, advice, runtimes' names and noise.
#include <random>

#include "analysis/noise.h"
#include "analysis/runtime_names.h"
#include "analysis/trust.h"
#include "store/catalog_feed.h"
#include "store/catalog_log.h"
#include "unit.h"

namespace dcprof::analysis {
namespace {

struct MadeUpProfile {
    explicit MadeUpProfile(const Filter& filter = {})
        : profile(std::make_shared<images::ImageCache>(images::SearchPaths{}, notices),
                  {.filter = filter, .keep_samples = true}) {}

    void begin(const Session& session) {
        profile.begin_part(0);
        catalog.add_session(session);
    }

    /// The frames are the kernel's, from the root.
    void add(const Event& event, const Task& task, const std::vector<std::string>& frames,
             Nanoseconds time = 1, uint64_t period = 1) {
        const ImageId kernel = catalog.intern(ImageInfo{.kind = ImageKind::kernel});
        StackId stack = kEmptyStack;
        for (const std::string& name : frames) {
            const SymbolId symbol = catalog.intern(kernel, {name});
            stack = catalog.intern(Stack{stack, catalog.intern(Location{0, kernel, symbol})});
        }
        const Sample sample{time, period, stack, catalog.intern(task), 0, catalog.intern(event)};
        profile.on_samples({&sample, 1});
    }

    Notices notices;
    Profile profile;
    Catalog& catalog = profile.catalog();
};

Event made_up_clock(uint64_t frequency = 4000) {
    return {.name = "cpu-clock", .type = event_type::kSoftware, .frequency = frequency};
}

TEST(only_the_idle_loop_is_idle_and_only_for_events_of_cpu_use) {
    MadeUpProfile made;
    const Task swapper{.name = "swapper/3"};
    made.add(made_up_clock(), swapper, {"do_idle", "pv_native_safe_halt"});
    made.add(made_up_clock(), swapper, {"do_idle", "asm_common_interrupt", "nvme_irq"});
    made.add(made_up_clock(), swapper, {"do_idle", "handle_softirqs", "net_rx_action"});
    made.add(made_up_clock(), {.name = "outside"}, {"vfs_read"});
    made.add({.name = "sched:sched_switch", .type = event_type::kTracepoint}, swapper, {"do_idle"});
    made.add({.name = "cycles"}, swapper, {"do_idle"});
    made.profile.finish();
    ck_assert_uint_eq(made.profile.total(EventId{0}).samples, 3);
    ck_assert_uint_eq(made.profile.total(EventId{1}).samples, 1);
    ck_assert_uint_eq(made.profile.total(EventId{2}).samples, 0);
    ck_assert_uint_eq(made.profile.idle_samples(), 2);
    ck_assert_uint_eq(made.profile.samples().size(), 4);
}

TEST(a_flat_profile_has_only_the_callers_that_change_its_rows) {
    MadeUpProfile made;
    made.add(made_up_clock(), {.pid = 1}, {"main", "read"}, 1);
    made.add(made_up_clock(), {.name = "swapper/3"}, {"handle_softirqs", "poll"}, 2);
    made.add({.name = "off-cpu", .off_cpu = true}, {.pid = 1}, {"main", "schedule"}, 3);
    SampleList list;
    list.samples = made.profile.samples();
    const auto have_callers = [&](const Filter& filter) {
        Profile flat(std::make_shared<images::ImageCache>(images::SearchPaths{}, made.notices),
                     {.filter = filter, .flat = true});
        store::CatalogFeed feed(flat.catalog(), flat);
        store::log_samples(made.catalog, list, feed);
        std::string which;
        for (const Bucket& bucket : flat.buckets()) {
            which += flat.catalog()[bucket.stack].caller != kEmptyStack ? 'y' : 'n';
        }
        return which;
    };
    ck_assert(have_callers({}) == "nyy");
    ck_assert(have_callers({.focus = {"main"}}) == "yyy");

    Sample& first = list.samples.front();
    const ImageId script = made.catalog.intern(ImageInfo{.kind = ImageKind::interpreted});
    const StackId outer = made.catalog.intern(Stack{{}, made.catalog.intern(Location{1, script})});
    first.stack = made.catalog.intern(Stack{outer, made.catalog[first.stack].location});
    ck_assert(have_callers({}) == "yyy");
}

TEST(rates_are_merged_across_recordings_and_not_within_one) {
    for (const bool is_one_recording : {false, true}) {
        MadeUpProfile made;
        made.add(made_up_clock(3989), {.pid = 1}, {"f"});
        if (!is_one_recording) {
            made.begin({});
        }
        made.add(made_up_clock(4013), {.pid = 1}, {"f"});
        made.profile.finish();
        ck_assert_uint_eq(made.profile.events().size(), is_one_recording ? 2 : 1);
        ck_assert_uint_eq(made.profile.total(EventId{0}).samples, is_one_recording ? 1 : 2);
    }
}

TEST(the_samples_of_two_hosts_are_put_on_one_clock) {
    MadeUpProfile made;
    made.begin({.host = "young", .start_time = 10, .wall_clock_offset = 9000});
    made.add(made_up_clock(), {.pid = 1}, {"f"}, 20);
    made.begin({.host = "old", .start_time = 7000, .wall_clock_offset = 1000});
    made.add(made_up_clock(), {.pid = 2}, {"f"}, 7005);
    made.profile.finish();
    ck_assert_uint_eq(made.profile.samples()[0].time + made.profile.clock_offset(), 8005);
    ck_assert_uint_eq(made.profile.samples()[1].time + made.profile.clock_offset(), 9020);
    ck_assert_uint_eq(made.profile.span().begin, 8000);
    ck_assert_uint_eq(made.profile.span().end, 9020);
    ck_assert_uint_eq(made.profile.span().covered, 15);
}

TEST(a_wait_counts_as_far_as_it_lies_in_the_selected_time) {
    MadeUpProfile made({.wall_clock = {1100, 1200}});
    made.begin({.start_time = 1, .wall_clock_offset = 1000});
    const Event off_cpu{.name = "off-cpu", .off_cpu = true};
    made.add(off_cpu, {.pid = 1}, {"f"}, 10, 120);
    made.add(off_cpu, {.pid = 1}, {"f"}, 195, 500);
    made.add(off_cpu, {.pid = 2}, {"f"}, 10, 50);
    made.profile.finish();
    ck_assert_uint_eq(made.profile.total(EventId{0}).period, 30 + 5);
}

TEST(losses_that_may_be_others_are_an_upper_bound_in_every_line) {
    MadeUpProfile made;
    made.add(made_up_clock(), {.pid = 1}, {"f"});
    made.catalog.count(Counter::lost_ring_full, 850);
    made.catalog.count(Counter::losses_of_anyone, 850);
    made.profile.finish();
    size_t lines = 0;
    for (const TrustLine& line : describe(assess(made.profile), made.profile, 0)) {
        if (line.text.find("850") != std::string::npos) {
            ck_assert_msg(line.text.find("upper bound") != std::string::npos, "%s",
                          line.text.c_str());
            ++lines;
        }
    }
    ck_assert_uint_eq(lines, 2);
}

TEST(the_module_is_advised_only_where_it_would_help) {
    const auto advises_module = [](const std::string& backend, Unnamed reason) {
        Catalog catalog;
        catalog.add_session({.backend = backend});
        const ImageId image = catalog.intern(ImageInfo{.kind = ImageKind::file, .path = "/app"});
        return advice_for(catalog, image, reason).find("module") != std::string::npos;
    };
    ck_assert(advises_module("perf", Unnamed::process_gone));
    ck_assert(!advises_module("module", Unnamed::process_gone));
    ck_assert(!advises_module("module", Unnamed::file_changed));
    ck_assert(!advises_module("perf", Unnamed::file_changed));
}

TEST(a_runtime_name_loses_its_tier_place_and_address) {
    const auto parts = [](std::string_view text) {
        const RuntimeName name = parse_runtime_name(text);
        return name.name + "|" + name.file + "|" + std::to_string(name.line);
    };
    ASSERT_TEXT(parts("LazyCompile:*get size /my app/a.js:10:5"), "get size|/my app/a.js|10");
    ASSERT_TEXT(parts("JS:~ file:///app/a.mjs:3:1"), "(anonymous)|/app/a.mjs|3");
    ASSERT_TEXT(parts("JS:^emit node:events:467:44"), "emit|node:events|467");
    ASSERT_TEXT(parts("void Cart$$Lambda$14/0x0000000800c01a00.run()"),
                "void Cart$$Lambda.run()||0");
    ASSERT_TEXT(parts("RegExp:a b:1:2"), "RegExp:a b:1:2||0");
    ASSERT_TEXT(parts("JS:"), "JS:||0");
}

TEST(sampling_alone_gives_a_mark_less_than_once_in_a_hundred_comparisons) {
    constexpr int kComparisons = 1000;
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases each time.
    int marked = 0;
    for (int comparison = 0; comparison < kComparisons; ++comparison) {
        Amounts whole{.runs = {{{0}, {0}}}};
        std::vector<Amounts> functions;
        for (const double mean : {2000, 300, 48, 20, 7}) {
            Amounts& function = functions.emplace_back();
            for (size_t side = 0; side < 2; ++side) {
                function.runs[side].push_back(std::poisson_distribution(mean)(random));
                whole.runs[side][0] += function.runs[side][0];
            }
        }
        const Noise noise(whole, functions, true, false);
        marked += std::ranges::any_of(
            functions, [&](const Amounts& function) { return noise.judge(function).significant; });
    }
    ck_assert_int_le(marked, kComparisons / 100);
}

TEST(a_rise_everywhere_is_noise_only_as_far_as_the_functions_disagree) {
    const auto is_significant = [](double rise, double unevenness) {
        Amounts whole{.runs = {{{0}, {0}}}};
        std::vector<Amounts> functions;
        for (int index = 0; index < 40; ++index) {
            const double after =
                200 * (1 + rise) * (1 + (index % 2 == 0 ? unevenness : -unevenness));
            functions.push_back({.runs = {{{200}, {after}}}});
            whole.runs[0][0] += 200;
            whole.runs[1][0] += after;
        }
        return Noise(whole, functions, true, false).judge_whole().significant;
    };
    ck_assert(is_significant(0.15, 0));
    ck_assert(!is_significant(0.15, 0.4));
    ck_assert(is_significant(0.5, 0.4));
}

}  // namespace
}  // namespace dcprof::analysis
