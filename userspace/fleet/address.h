// SPDX-License-Identifier: GPL-2.0-or-later
// Where profiles are sent, or read from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dcprof::fleet {

struct Address {
    enum class Kind : uint8_t { clickhouse, otlp };

    Kind kind = Kind::clickhouse;
    bool uses_tls = false;
    std::string host;  ///< An IPv6 address has its brackets.
    uint16_t port = 0;
    std::string path;  ///< The database, or the receiver's path without its first slash.
    std::string url;   ///< As it was typed. It holds no credentials.

    /// "https://HOST:PORT/".
    std::string root() const;
};

/// Whether the word begins like a URL, whatever its scheme.
bool is_url(std::string_view word);
/// A usage error never repeats the URL, which may have a password in it.
Address parse_address(std::string_view url);
/// Whether it is safe as the name of a database or a cluster, in SQL.
bool is_plain_name(std::string_view name);

}  // namespace dcprof::fleet
