// SPDX-License-Identifier: GPL-2.0-or-later
// One pass over a demangled name, which leaves out what stands in brackets.
#include "analysis/short_name.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/text.h"

namespace dcprof::analysis {
namespace {

bool is_in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' ||
           (c & 0x80) != 0;
}

/// The length of the word "operator" at this place, with any brackets that are its sign; else 0.
size_t operator_at(std::string_view name, size_t at) {
    constexpr std::string_view kWord = "operator";
    constexpr std::array<std::string_view, 13> kSigns = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"};
    if (!name.substr(at).starts_with(kWord) || (at > 0 && is_in_word(name[at - 1]))) {
        return 0;
    }
    const std::string_view rest = name.substr(at + kWord.size());
    for (const std::string_view sign : kSigns) {
        if (rest.starts_with(sign)) {
            return kWord.size() + sign.size();
        }
    }
    return !rest.empty() && is_in_word(rest[0]) ? 0 : kWord.size();
}

/// The place after the bracket that closes the one at `at`, or npos. Between round ones, < and >
/// may be comparisons.
size_t after_brackets(std::string_view name, size_t at) {
    int round = 0;
    int pointed = 0;
    for (; at < name.size(); at++) {
        if (const size_t length = operator_at(name, at); length != 0) {
            at += length - 1;
            continue;
        }
        const char c = name[at];
        round += int{c == '('} - int{c == ')'};
        pointed += round != 0 ? 0 : int{c == '<'} - int{c == '>' && name[at - 1] != '-'};
        if (round == 0 && pointed == 0) {
            return at + 1;
        }
    }
    return std::string_view::npos;
}

size_t after_qualifiers(std::string_view name, size_t at) {
    for (const std::string_view word :
         {" const", " volatile", " restrict", " &&", " &", " noexcept"}) {
        at += name.substr(at).starts_with(word) ? word.size() : 0;
    }
    return at;
}

bool begins_character(char c) {
    return (c & 0xc0) != 0x80;
}

size_t characters_in(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, begins_character));
}

/// In bytes: where the character with this number begins.
size_t start_of_character(std::string_view text, size_t number) {
    return static_cast<size_t>(
        std::ranges::find_if(text, [&](char c) { return begins_character(c) && number-- == 0; }) -
        text.begin());
}

}  // namespace

std::string short_name(std::string_view name) {
    constexpr std::string_view kAnonymous = "(anonymous namespace)::";
    std::string result;
    size_t return_type = 0;  // Its length in the result, should parameters follow.
    bool has_begun = false;  // The name itself has, so a space ends no return type.
    int kept_brackets = 0;
    for (size_t at = 0; at < name.size();) {
        const std::string_view rest = name.substr(at);
        const bool follows_name = !result.empty() && result.back() != '.' && result.back() != ':' &&
                                  (result.back() != ' ' || result.ends_with("decltype "));
        if (const size_t length = operator_at(name, at); length != 0) {
            result += rest.substr(0, length);
            at += length + (rest.substr(length).starts_with(" <") ? 1 : 0);
            has_begun = true;
        } else if (rest.starts_with(kAnonymous)) {
            at += kAnonymous.size();
        } else if (rest.starts_with("[abi:") && rest.find(']') != rest.npos) {
            at += rest.find(']') + 1;
        } else if ((rest[0] == '<' || rest[0] == '(') && follows_name) {
            if (at = after_brackets(name, at); at == name.npos) {
                return std::string(name);
            }
            if (rest[0] == '(' && result.back() != ' ') {
                at = after_qualifiers(name, at);
                result.erase(0, std::exchange(return_type, 0));
                has_begun = true;
            }
        } else {
            // Rust has "<Vec as Drop>::drop", and Go "main.(*Server).handle".
            kept_brackets += int{rest[0] == '<'} - int{rest[0] == '>'};
            result += name[at++];
            if (rest[0] == ' ' && !has_begun && kept_brackets == 0) {
                has_begun =
                    result.ends_with(" to ") || result.ends_with(" for ") || result.ends_with(": ");
                return_type = has_begun ? 0 : result.size();
            }
        }
    }
    return result.empty() ? std::string(name) : result;
}

std::string name_to_fit(std::string_view name, size_t columns) {
    if (std::string whole = printable(name); characters_in(whole) <= columns) {
        return whole;
    }
    std::string shorter = printable(short_name(name));
    if (characters_in(shorter) > columns) {
        shorter = shorter.substr(0, shorter.find(" [clone "));
    }
    const size_t length = characters_in(shorter);
    if (length <= columns || columns == 0) {
        return columns == 0 ? "" : shorter;
    }
    // A function's own name comes after those of its namespaces and classes.
    return shorter.find("::") != shorter.npos || shorter.find('.') != shorter.npos
               ? "…" + shorter.substr(start_of_character(shorter, length - columns + 1))
               : shorter.substr(0, start_of_character(shorter, columns - 1)) + "…";
}

}  // namespace dcprof::analysis
