// SPDX-License-Identifier: GPL-2.0-or-later
// Mappings over time: an address space against a page-by-page model, and processes coming and
// going.
#include <rapidcheck.h>

#include <array>

#include "source/decode/process_table.h"
#include "unit.h"

namespace dcprof::perf {
namespace {

constexpr uint64_t kModelPage = 4096;

Mapping pages_of_file(uint64_t first, uint64_t count, uint64_t file, uint64_t first_in_file = 0) {
    return {first * kModelPage, (first + count) * kModelPage, first_in_file * kModelPage,
            FileKey{file}, CodeKind::file};
}

uint64_t file_at_page(ProcessTable& table, uint32_t pid, uint32_t tid, uint64_t page) {
    return static_cast<uint64_t>(
        table.thread(pid, tid).process->space.frame_at(page * kModelPage, false).file);
}

TEST(each_address_belongs_to_the_last_mapping_over_it) {
    ck_assert(rc::check([] {
        process::AddressSpace space;
        std::array<std::pair<uint64_t, Offset>, 48> model{};
        for (uint64_t file = *rc::gen::inRange(1, 25); file > 0; --file) {
            const uint64_t first = *rc::gen::inRange(0, 32);
            const uint64_t count = *rc::gen::inRange(1, 16);
            const uint64_t first_in_file = *rc::gen::inRange(0, 9);
            space.map(pages_of_file(first, count, file, first_in_file));
            for (uint64_t i = 0; i < count; ++i) {
                model[first + i] = {file, (first_in_file + i) * kModelPage};
            }
        }
        for (uint64_t page = 0; page < model.size(); ++page) {
            // A return address at a page's end belongs to that page.
            const Frame frame = space.frame_at((page + 1) * kModelPage, true);
            RC_ASSERT(static_cast<uint64_t>(frame.file) == model[page].first);
            RC_ASSERT(frame.file == kNoFile || frame.offset() == model[page].second + kModelPage);
        }
    }));
}

TEST(threads_share_mappings_a_fork_copies_them_and_exec_drops_them) {
    ProcessTable table;
    table.on_name({.pid = 10, .tid = 10, .name = "parent", .exec = true});
    table.on_map({10, pages_of_file(1, 1, 100)});
    table.on_fork({.pid = 10, .tid = 11, .parent_pid = 10, .parent_tid = 10});
    table.on_fork({.pid = 20, .tid = 20, .parent_pid = 10, .parent_tid = 10});
    table.on_map({10, pages_of_file(1, 1, 200)});
    ck_assert_uint_eq(file_at_page(table, 10, 11, 1), 200);
    ck_assert_uint_eq(file_at_page(table, 20, 20, 1), 100);
    ASSERT_TEXT(table.thread(20, 20).name, "parent");

    table.on_name({.pid = 20, .tid = 20, .name = "child", .exec = true});
    ck_assert_uint_eq(file_at_page(table, 20, 20, 1), 0);
}

TEST(a_reused_pid_has_nothing_of_its_last_owner) {
    ProcessTable table;
    table.on_map({30, pages_of_file(1, 1, 100)});
    const uint64_t generation = table.thread(30, 30).process->generation;
    table.on_exit({.time = 1, .pid = 30, .tid = 30});
    table.on_fork({.time = 2, .pid = 30, .tid = 30, .parent_pid = 1, .parent_tid = 1});
    ck_assert_uint_eq(file_at_page(table, 30, 30, 1), 0);
    ck_assert_uint_ne(table.thread(30, 30).process->generation, generation);
}

TEST(processes_that_have_exited_are_freed) {
    ProcessTable table;
    for (uint32_t pid = 2; pid < 10'000; ++pid) {
        const TaskRecord record{pid * 10 * kMillisecond, pid, pid, 1, 1};
        table.on_fork(record);
        table.on_exit(record);
    }
    ck_assert_uint_lt(table.thread_count(), 100);
    ck_assert_uint_lt(table.process_count(), 100);
}

}  // namespace
}  // namespace dcprof::perf
