// SPDX-License-Identifier: GPL-2.0-or-later
// Runs every test that was declared with TEST.
#include <cstdlib>
#include <map>
#include <vector>

#include "base/text.h"
#include "unit.h"

namespace dcprof::test {
namespace {

constexpr double kTimeoutSeconds = 120;

std::map<std::string, std::vector<const TTest*>>& suites() {
    static std::map<std::string, std::vector<const TTest*>> all;
    return all;
}

}  // namespace

bool enroll(const char* file, const TTest* test) noexcept {
    const std::string_view name = base_name(file);
    suites()[std::string(name.substr(0, name.rfind("_test.cpp")))].push_back(test);
    return true;
}

}  // namespace dcprof::test

int main() {
    ::setenv("RC_PARAMS", "seed=1", 0);  // Property tests repeat, unless the caller asks otherwise.
    SRunner* runner = srunner_create(nullptr);
    for (const auto& [name, tests] : dcprof::test::suites()) {
        TCase* test_case = tcase_create(name.c_str());
        tcase_set_timeout(test_case, dcprof::test::kTimeoutSeconds);
        for (const TTest* test : tests) {
            tcase_add_test(test_case, test);
        }
        Suite* suite = suite_create(name.c_str());
        suite_add_tcase(suite, test_case);
        srunner_add_suite(runner, suite);
    }
    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
