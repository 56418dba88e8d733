// SPDX-License-Identifier: GPL-2.0-or-later
// Untrusted text as a value in other formats. Bytes that are no valid UTF-8 are spelt \xNN.
#pragma once

#include <string>
#include <string_view>

namespace dcprof {

/// For an attribute or an element. XML cannot hold control characters, so they are spelt \xNN too.
std::string xml_text(std::string_view text);

/// On one line, and quoted where RFC 4180 asks for it. What a spreadsheet would take for a formula
/// gets an apostrophe in front.
std::string csv_field(std::string_view text);

/// One word of a shell command, quoted if need be. Its bytes stay as they are.
std::string shell_word(std::string_view text);

}  // namespace dcprof
