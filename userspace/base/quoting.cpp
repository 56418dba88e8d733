// SPDX-License-Identifier: GPL-2.0-or-later
// Untrusted text as a value in XML, CSV and the shell.
#include "base/quoting.h"

#include "base/text.h"

namespace dcprof {

std::string xml_text(std::string_view text) {
    std::string escaped;
    for (const char c : printable(text)) {
        switch (c) {
        case '&':
            escaped += "&amp;";
            break;
        case '<':
            escaped += "&lt;";
            break;
        case '>':
            escaped += "&gt;";
            break;
        case '"':
            escaped += "&quot;";
            break;
        case '\'':
            escaped += "&#39;";
            break;
        default:
            escaped += c;
        }
    }
    return escaped;
}

std::string csv_field(std::string_view text) {
    std::string field = printable(text);
    if (trim(field).find_first_of("=+-@") == 0) {
        field.insert(0, 1, '\'');
    }
    // Where the comma is the decimal sign, spreadsheets split at semicolons.
    if (field.find_first_of(",;\"") == std::string::npos) {
        return field;
    }
    std::string quoted = "\"";
    for (const char c : field) {
        quoted.append(c == '"' ? 2 : 1, c);
    }
    return quoted += '"';
}

std::string shell_word(std::string_view text) {
    constexpr std::string_view kPlain =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_";
    if (text.find_first_not_of(kPlain) == std::string::npos) {
        return std::string(text);
    }
    std::string quoted = "'";
    for (const char c : text) {
        quoted += c == '\'' ? R"('\'')" : std::string_view(&c, 1);
    }
    return quoted += '\'';
}

}  // namespace dcprof
