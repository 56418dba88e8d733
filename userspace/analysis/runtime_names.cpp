// SPDX-License-Identifier: GPL-2.0-or-later
// Taking apart the names that V8, HotSpot and CPython write to JIT maps.
#include "analysis/runtime_names.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"

namespace dcprof::analysis {
namespace {

/// Removes ":NUMBER" from the end.
std::optional<uint32_t> take_last_number(std::string_view& text) {
    const size_t colon = text.rfind(':');
    const auto number =
        colon == std::string_view::npos ? std::nullopt : parse_unsigned(text.substr(colon + 1));
    if (!number || *number > UINT32_MAX) {
        return std::nullopt;
    }
    text = text.substr(0, colon);
    return *number;
}

/// Both may hold spaces: "get size /my app/list.js".
size_t space_before_file(std::string_view text) {
    const size_t space = std::min(text.find(" /"), text.find(" file://"));
    return space != std::string_view::npos ? space : text.rfind(' ');
}

/// "KIND:TIER NAME FILE:LINE:COLUMN", without the first space.
std::optional<RuntimeName> parse_v8_name(std::string_view text) {
    static constexpr auto kKinds = std::to_array<std::string_view>(
        {"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"});
    const auto* kind =
        std::ranges::find_if(kKinds, [&](std::string_view one) { return text.starts_with(one); });
    if (kind == kKinds.end()) {
        return std::nullopt;
    }
    text.remove_prefix(kind->size());
    text.remove_prefix(std::min(text.find_first_not_of("~^+*'"), text.size()));
    const std::optional<uint32_t> column = take_last_number(text);
    const std::optional<uint32_t> line = take_last_number(text);
    const size_t space = space_before_file(text);
    if (!column || !line || space == std::string_view::npos) {
        return std::nullopt;
    }
    constexpr std::string_view kScheme = "file://";
    std::string_view file = text.substr(space + 1);
    file.remove_prefix(file.starts_with(kScheme) ? kScheme.size() : 0);
    return RuntimeName{std::string(space == 0 ? "(anonymous)" : text.substr(0, space)),
                       std::string(file), *line, *column};
}

/// "Cart$$Lambda$14/0x0000000800c01a00.run()" gives "Cart$$Lambda.run()".
std::string without_lambda_numbers(std::string name) {
    constexpr std::string_view kLambda = "$$Lambda";
    for (size_t at = 0; (at = name.find(kLambda, at)) != std::string::npos;) {
        at += kLambda.size();
        const size_t address = name.find_first_not_of("$0123456789", at);
        if (address != std::string::npos && name.compare(address, 3, "/0x") == 0) {
            name.erase(at, name.find_first_not_of("0123456789abcdef", address + 3) - at);
        }
    }
    return name;
}

}  // namespace

RuntimeName parse_runtime_name(std::string_view recorded) {
    if (constexpr std::string_view kPython = "py::"; recorded.starts_with(kPython)) {
        recorded.remove_prefix(kPython.size());
        const size_t colon = std::min(recorded.find(':'), recorded.size());
        return {.name = std::string(recorded.substr(0, colon)),
                .file = std::string(recorded.substr(std::min(colon + 1, recorded.size()))),
                .language = runtime::language_of("[python]")};
    }
    std::optional<RuntimeName> name = parse_v8_name(recorded);
    return name ? std::move(*name) : RuntimeName{without_lambda_numbers(std::string(recorded))};
}

}  // namespace dcprof::analysis
