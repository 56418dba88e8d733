// SPDX-License-Identifier: GPL-2.0-or-later
// Each request carries the settings that make it all or nothing, whatever the user's profile says.
#include "fleet/clickhouse.h"

#include <array>

#include "base/text.h"

namespace dcprof::fleet {
namespace {

// From ClickHouse's ErrorCodes.cpp.
constexpr std::array kCodesOfNoTable = {60, 81};
constexpr std::array kCodesOfNoRight = {164, 192, 193, 194, 195, 291, 497, 516};
/// A shard that is down or has hung up, a timeout, and too many queries or parts.
constexpr std::array kCodesThatPass = {3, 32, 159, 202, 209, 210, 252, 279};

std::string strict_settings() {
    // Else a late error would follow the first rows, under the status 200.
    std::string text = "wait_end_of_query=1&buffer_size=67108864";
    text += "&skip_unavailable_shards=0&insert_distributed_sync=1";
    for (const char* limit :
         {"read", "group_by", "sort", "result", "timeout", "set", "join", "transfer"}) {
        text += fmt::format("&{}_overflow_mode=throw", limit);
    }
    return text;
}

/// Of "Code: 60, e.displayText() = ..." or "Code: 60. DB::Exception: ..."; else 0.
int error_code_in(std::string_view text) {
    constexpr std::string_view kMark = "Code: ";
    const std::string_view rest = text.starts_with(kMark) ? text.substr(kMark.size()) : "";
    return static_cast<int>(parse_unsigned(rest.substr(0, rest.find_first_of(",."))).value_or(0));
}

}  // namespace

std::string ClickHouse::table(std::string_view name) const {
    return fmt::format("`{}`.{}", address().path, name);
}

std::string ClickHouse::post(const std::string& statement, HttpRequest request) {
    request.target =
        "?" + strict_settings() + request.target + "&query=" + percent_encoded(statement);
    if (request.form.empty()) {
        request.headers.emplace_back("Content-Type: application/octet-stream");
    }
    HttpAnswer answer = http_.post(request);
    if (constexpr long kOk = 200; answer.status == kOk) {
        return std::move(answer.body);
    }
    const int code = error_code_in(answer.body);
    const std::string said = http_.quote(answer.body);
    const auto is_among = [&](const auto& codes) { return std::ranges::count(codes, code) > 0; };
    if (is_among(kCodesOfNoTable) || answer.body.find("There is no table") != std::string::npos) {
        throw Refusal(fmt::format("{} is no store, or a shard lacks its tables ({}); dcprof push "
                                  "makes them",
                                  address().url, said),
                      Refusal::Kind::no_table);
    }
    if (is_among(kCodesOfNoRight)) {
        throw Refusal(fmt::format("{} refuses this user ({}); check DCPROF_STORE_USER and "
                                  "DCPROF_STORE_PASSWORD, or DCPROF_STORE_CREDENTIALS",
                                  address().url, said),
                      Refusal::Kind::no_right);
    }
    if (answer.asks_to_retry() || is_among(kCodesThatPass)) {
        throw Unavailable(
            fmt::format("{} is busy, or one of its shards is down: {}", address().url, said),
            answer.retry_after);
    }
    throw Refusal(fmt::format("{} answers with status {}: {}", address().url, answer.status, said),
                  Refusal::Kind::other);
}

RowsIn ClickHouse::select(const std::string& query, const std::vector<const SentTable*>& tables) {
    HttpRequest request;
    for (const SentTable* sent : tables) {
        request.target += fmt::format("&{0}_format=RowBinary&{0}_structure={1}", sent->name,
                                      percent_encoded(sent->columns));
        request.form.push_back({sent->name, sent->rows.bytes()});
    }
    return RowsIn(post(query + " FORMAT RowBinary", std::move(request)));
}

void ClickHouse::insert(std::string_view name, std::string_view columns, const RowsOut& rows) {
    if (!rows.bytes().empty()) {
        post(fmt::format("INSERT INTO {} ({}) FORMAT RowBinary", table(name), columns),
             {.body = rows.bytes()});
    }
}

}  // namespace dcprof::fleet
