// SPDX-License-Identifier: GPL-2.0-or-later
// Work for a compiler: some seconds of instantiating and optimising templates. It is never run.
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#ifndef VARIANTS
#define VARIANTS 8
#endif
#if VARIANTS > 1
#include <regex>
#endif

template <int N>
struct Key {
    int value = N;
    bool operator<(const Key& other) const { return value < other.value; }
};

template <int N>
size_t exercise(const std::vector<std::string>& words) {
    std::map<Key<N>, std::variant<int, std::string, std::vector<Key<N>>>> ordered;
    std::unordered_map<std::string, std::function<int(Key<N>)>> actions;
    std::vector<Key<N>> keys;
    for (const std::string& word : words) {
        keys.push_back({static_cast<int>(word.size())});
        ordered[keys.back()] = word;
        actions[word] = [word](Key<N> key) { return key.value + word[0]; };
    }
    std::stable_sort(keys.begin(), keys.end());
    ordered[Key<N>()] = keys;
    return ordered.size() + actions.size();
}

template <int... N>
size_t exercise_all(const std::vector<std::string>& words,
                    std::integer_sequence<int, N...> /*variants*/) {
    return (exercise<N>(words) + ...);
}

size_t work(const std::vector<std::string>& words) {
    const size_t total = exercise_all(words, std::make_integer_sequence<int, VARIANTS>());
#if VARIANTS > 1
    return std::regex_search(words.at(0), std::regex(words.at(1))) ? total : 0;
#else
    return total;
#endif
}
