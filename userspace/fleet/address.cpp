// SPDX-License-Identifier: GPL-2.0-or-later
// Parsing the four kinds of URL.
#include "fleet/address.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::fleet {
namespace {

struct Scheme {
    std::string_view prefix;
    Address::Kind kind;
    bool uses_tls;
    uint16_t port;
};

constexpr auto kSchemes = std::to_array<Scheme>({
    {"clickhouse://", Address::Kind::clickhouse, false, 8123},
    {"clickhouses://", Address::Kind::clickhouse, true, 8443},
    {"otlp+http://", Address::Kind::otlp, false, 4318},
    {"otlp+https://", Address::Kind::otlp, true, 4318},
});

/// Whether it has only letters, digits and `others`, and at least one.
bool is_made_of(std::string_view text, std::string_view others) {
    return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
        return std::isalnum(c) != 0 || others.find(static_cast<char>(c)) != std::string_view::npos;
    });
}

}  // namespace

std::string Address::root() const {
    return fmt::format("http{}://{}:{}/", uses_tls ? "s" : "", host, port);
}

bool is_url(std::string_view word) {
    const size_t end = word.find("://");
    return end != std::string_view::npos && is_made_of(word.substr(0, end), "+");
}

bool is_plain_name(std::string_view name) {
    return is_made_of(name, "_-");
}

Address parse_address(std::string_view url) {
    if (url.find_first_of("@?#") != std::string_view::npos) {
        fail_usage(
            "a URL takes no user, password or parameters, since anyone can read a command line; "
            "set DCPROF_STORE_USER and DCPROF_STORE_PASSWORD, or DCPROF_STORE_CREDENTIALS");
    }
    const auto* scheme = std::ranges::find_if(
        kSchemes, [&](const Scheme& known) { return url.starts_with(known.prefix); });
    if (scheme == kSchemes.end()) {
        fail_usage(
            "a URL begins with clickhouse://, clickhouses://, otlp+http:// or otlp+https://");
    }
    const std::string_view rest = url.substr(scheme->prefix.size());
    std::string_view host = rest.substr(0, rest.find('/'));
    std::string_view path = rest.substr(std::min(host.size() + 1, rest.size()));
    path.remove_suffix(path.ends_with('/') ? 1 : 0);
    uint64_t port = scheme->port;
    if (const size_t colon = host.rfind(':'); colon != host.npos && !host.ends_with(']')) {
        port = parse_unsigned(host.substr(colon + 1)).value_or(0);
        host = host.substr(0, colon);
    }
    if (port == 0 || port > UINT16_MAX ||
        !is_made_of(host, host.starts_with('[') ? "[]:." : ".-_")) {
        fail_usage("the URL has no valid host and port; write {}HOST[:PORT]/...", scheme->prefix);
    }
    if (scheme->kind == Address::Kind::otlp) {
        path = path.empty() ? "v1development/profiles" : path;
        if (!is_made_of(path, "/._-~%")) {
            fail_usage("the URL's path has a character that needs a % escape");
        }
    } else if (!is_plain_name(path)) {
        fail_usage("the URL must end in a database, of letters, digits, _ and -: {}HOST/DATABASE",
                   scheme->prefix);
    }
    return {scheme->kind,      scheme->uses_tls, std::string(host), static_cast<uint16_t>(port),
            std::string(path), std::string(url)};
}

}  // namespace dcprof::fleet
