// SPDX-License-Identifier: GPL-2.0-or-later
// The text of errors.
#include "base/error.h"

#include <cctype>
#include <system_error>

namespace dcprof {

std::string error_text(int error_number) {
    std::string text = std::generic_category().message(error_number);
    text[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(text[0])));
    return text;
}

}  // namespace dcprof
