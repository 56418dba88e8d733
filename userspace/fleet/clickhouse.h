// SPDX-License-Identifier: GPL-2.0-or-later
// Statements for ClickHouse, over HTTP. They keep to what both 18.16 and current releases take.
#pragma once

#include "fleet/http.h"
#include "fleet/row_binary.h"

namespace dcprof::fleet {

/// Rows that go with a query, which can use them as a table.
struct SentTable {
    std::string name;
    std::string columns;  ///< As in "source UInt64, class UInt32".
    RowsOut rows;
};

/// An Error that the server gave.
class Refusal : public Error {
public:
    enum class Kind : uint8_t { no_table, no_right, other };

    Refusal(const std::string& message, Kind kind) : Error(message), kind_(kind) {}
    Kind kind() const { return kind_; }

private:
    Kind kind_;
};

class ClickHouse {
public:
    ClickHouse(const Address& address, Nanoseconds timeout) : http_(address, timeout) {}

    void run(const std::string& statement) { post(statement, {}); }
    /// The whole answer, or an Error.
    RowsIn select(const std::string& query, const std::vector<const SentTable*>& tables = {});
    /// Returns once every shard has its rows. After an Error, any of them may be there.
    void insert(std::string_view name, std::string_view columns, const RowsOut& rows);

    const Address& address() const { return http_.address(); }
    /// The table's name with its database's.
    std::string table(std::string_view name) const;

private:
    std::string post(const std::string& statement, HttpRequest request);

    Http http_;
};

}  // namespace dcprof::fleet
