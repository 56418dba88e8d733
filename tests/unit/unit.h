// SPDX-License-Identifier: GPL-2.0-or-later
// Declares unit tests for Check. Each file is a suite, named after it:
//
//     TEST(an_empty_ring_has_no_records) { ck_assert(...); }
#pragma once

#include <check.h>
#undef fail  // It would hide that of base/error.h.

#include <string>

namespace dcprof::test {

/// Adds a test to those that the runner knows. Returns true, so that it can initialise a static.
bool enroll(const char* file, const TTest* test) noexcept;

}  // namespace dcprof::test

#define TEST(name)                                                             \
    static void name##_body(int);                                              \
    static const TTest name##_test = {#name, name##_body, __FILE__, __LINE__}; \
    [[maybe_unused]] static const bool name##_enrolled =                       \
        ::dcprof::test::enroll(__FILE__, &name##_test);                        \
    static void name##_body(int)

/// Compares anything that a std::string can be made from.
#define ASSERT_TEXT(actual, expected)                                 \
    do {                                                              \
        std::string actual_text;                                      \
        actual_text = (actual);                                       \
        const std::string expected_text{expected};                    \
        ck_assert_str_eq(actual_text.c_str(), expected_text.c_str()); \
    } while (false)
