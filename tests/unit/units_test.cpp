// SPDX-License-Identifier: GPL-2.0-or-later
// Times, sizes and counts as people type them, and text that is safe to show.
#include "base/units.h"

#include "base/error.h"
#include "base/text.h"
#include "unit.h"

namespace dcprof {
namespace {

bool is_wrong_usage(uint64_t (*parse)(std::string_view), std::string_view text) {
    try {
        parse(text);
    } catch (const Error& error) {
        return error.exit_status() == Error::kWrongUsage;
    }
    return false;
}

TEST(durations_take_the_usual_spellings) {
    ck_assert_uint_eq(parse_duration("90"), 90 * kSecond);
    ck_assert_uint_eq(parse_duration("1.5s"), 1500 * kMillisecond);
    ck_assert_uint_eq(parse_duration(".25"), 250 * kMillisecond);
    ck_assert_uint_eq(parse_duration("2m"), 120 * kSecond);
    ck_assert_uint_eq(parse_duration(" 2 Minutes "), 120 * kSecond);
    ck_assert_uint_eq(parse_duration("1h30m"), 5400 * kSecond);
    for (const char* text : {"", "s", "-1", "1,5s", "1h30", "nan", "1e30", "5 parsecs"}) {
        ck_assert_msg(is_wrong_usage(parse_duration, text), "%s", text);
    }
}

TEST(sizes_and_counts_take_the_usual_spellings) {
    ck_assert_uint_eq(parse_size("4096"), 4096);
    ck_assert_uint_eq(parse_size("64M"), 64 * kMiB);
    ck_assert_uint_eq(parse_size("64 mb"), 64 * kMiB);
    ck_assert_uint_eq(parse_size("1GiB"), kGiB);
    ck_assert_uint_eq(parse_size("1.5g"), 1536 * kMiB);
    ck_assert_uint_eq(parse_count("10k"), 10'000);
    ck_assert_uint_eq(parse_count("1e6"), 1'000'000);
    ck_assert_uint_eq(parse_count("0x3E8"), 1000);
    ck_assert(is_wrong_usage(parse_size, "99999999T"));
    ck_assert(is_wrong_usage(parse_count, "1.5"));
    ck_assert(is_wrong_usage(parse_count, "18446744073709551616"));
}

TEST(a_terminal_obeys_nothing_in_printable_text) {
    ASSERT_TEXT(printable("caf\xc3\xa9 <T>"), "caf\xc3\xa9 <T>");
    ASSERT_TEXT(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
    ASSERT_TEXT(printable("\xff\xc2\x9b"), "\\xff\\xc2\\x9b");
}

}  // namespace
}  // namespace dcprof
