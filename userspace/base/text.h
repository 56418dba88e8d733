// SPDX-License-Identifier: GPL-2.0-or-later
// Taking text apart, and making untrusted text safe to show.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace dcprof {

std::string_view trim(std::string_view text);
std::string_view base_name(std::string_view path);
std::string lower_case(std::string_view text);

/// The parts between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Two lower-case digits for each byte, as build ids are written.
std::string to_hex(Bytes bytes);

/// The whole of `text` as a number without sign or prefix.
std::optional<uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// Valid UTF-8 that a terminal shows and does not obey: control characters, characters that turn
/// the direction of writing, and invalid bytes become \xNN.
std::string printable(std::string_view text);

/// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

/// Up to three candidates that `word` may be a misspelling of, the nearest first.
std::vector<std::string> nearest_words(std::string_view word,
                                       const std::vector<std::string>& candidates);

}  // namespace dcprof
