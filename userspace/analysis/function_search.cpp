// SPDX-License-Identifier: GPL-2.0-or-later
// Searches the functions of a profile by name.
#include "analysis/function_search.h"

#include <map>

#include "analysis/short_name.h"
#include "base/text.h"

namespace dcprof::analysis {
namespace {

bool any_function(const Functions& functions, const std::string& pattern, bool or_inlined) {
    for (size_t index = 0; index < functions.size(); ++index) {
        const Function& function = functions[static_cast<FunctionId>(index)];
        if ((or_inlined || !function.inlined) && matches_function(pattern, function)) {
            return true;
        }
    }
    return false;
}

}  // namespace

void allow_any_scope(Profile& profile, std::vector<std::string>& patterns) {
    for (size_t index = 1; !patterns.empty() && index < profile.catalog().locations().size();
         ++index) {
        profile.functions().at(static_cast<LocationId>(index));
    }
    for (size_t index = patterns.size(); index-- > 0;) {
        const std::string name = patterns[index];
        if (name.find_first_of("*?[") == std::string::npos &&
            !any_function(profile.functions(), name, false)) {
            patterns.insert(patterns.end(), {"*::" + name, "*." + name});
        }
    }
}

bool names_a_function(const Profile& profile, const std::vector<std::string>& patterns) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
        return any_function(profile.functions(), pattern, true);
    });
}

std::vector<std::string> nearest_functions(const Profile& profile, const std::string& name) {
    constexpr size_t kMost = 3;
    std::map<std::string, std::string> by_spelling;  // With and without their scopes.
    for (size_t index = 0; index < profile.functions().size(); ++index) {
        const std::string whole =
            short_name(profile.functions()[static_cast<FunctionId>(index)].name);
        by_spelling.try_emplace(whole.substr(whole.find_last_of(":.") + 1), whole);
        by_spelling.insert_or_assign(whole, whole);
    }
    std::vector<std::string> spellings;
    spellings.reserve(by_spelling.size());
    for (const auto& entry : by_spelling) {
        spellings.push_back(entry.first);
    }
    std::vector<std::string> near = nearest_words(name, spellings);
    for (const std::string& spelling : spellings) {
        if (lower_case(spelling).find(lower_case(name)) != std::string::npos) {
            near.push_back(spelling);
        }
    }
    std::vector<std::string> names;
    for (const std::string& spelling : near) {
        if (names.size() < kMost && std::ranges::count(names, by_spelling[spelling]) == 0) {
            names.push_back(by_spelling[spelling]);
        }
    }
    return names;
}

}  // namespace dcprof::analysis
