// SPDX-License-Identifier: GPL-2.0-or-later
// Making the tables, and removing old days. ON CLUSTER would need ZooKeeper, so each shard is told
// by itself: at the host that system.clusters gives, and on the HTTP port of the URL.
#include "fleet/schema.h"

#include <array>
#include <random>

#include "base/text.h"
#include "model/portable_catalog.h"

namespace dcprof::fleet {
namespace {

constexpr std::string_view kSchemaVersion = "1";
constexpr std::string_view kUsualCluster = "dcprof";
constexpr Nanoseconds kSchemaTimeout = 60 * kSecond;

/// `pushes` is first, so that a day is no longer read once any of it is dropped.
constexpr std::array kDailyTables = {kPushes, kSums, kSources, kTasks, kStacks, kFrames, kImages};
/// Of the rows with one name, that with the highest serial number holds.
constexpr TableSchema kSettings{"settings", "serial UInt64, name String, value String", "MergeTree",
                                "serial", "serial"};

std::string name_on_shard(const TableSchema& table, const std::string& cluster) {
    return fmt::format("{}{}", table.name, cluster.empty() ? "" : "_local");
}

/// Empty if the server knows no such cluster.
std::vector<Address> shards_of(ClickHouse& store, const std::string& cluster) {
    if (!is_plain_name(cluster)) {
        fail("a cluster's name has only letters, digits, _ and -");
    }
    RowsIn rows = store.select(
        fmt::format("SELECT host_name, toUInt32(replica_num) FROM system.clusters WHERE cluster = "
                    "'{}' ORDER BY shard_num",
                    cluster));
    std::vector<Address> shards;
    std::string host;
    for (uint32_t replica = 0; rows(host, replica);) {
        if (replica > 1) {
            fail(
                "the cluster {} has replicas, and dcprof's tables are not replicated; give "
                "--cluster one with a single server in each shard",
                cluster);
        }
        if (std::ranges::count(shards, host, &Address::host) > 0) {
            fail(
                "the cluster {} has two shards at {}; each needs an address of its own, and the "
                "same HTTP port",
                cluster, host);
        }
        shards.push_back(store.address());
        shards.back().host = host.find(':') != std::string::npos ? "[" + host + "]" : host;
    }
    return shards;
}

void create_local(ClickHouse& shard, const TableSchema& table, const std::string& cluster) {
    shard.run(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = {} {} ORDER BY {}",
                          shard.table(name_on_shard(table, cluster)), table.columns, table.engine,
                          table.name == kSettings.name ? "" : "PARTITION BY day", table.order));
}

void create_distributed(ClickHouse& shard, const TableSchema& table, const std::string& cluster) {
    if (!cluster.empty()) {
        shard.run(fmt::format(
            "CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = Distributed('{}', '{}', '{}', {})",
            shard.table(table.name), table.columns, cluster, shard.address().path,
            name_on_shard(table, cluster), table.shard_key));
    }
}

/// Any number of these may run at once, and be killed: the settings can be read only when all else
/// is there.
void create_store(ClickHouse& store, const std::string& wanted) {
    std::string cluster = wanted.empty() ? std::string(kUsualCluster) : wanted;
    std::vector<Address> shards = shards_of(store, cluster);
    if (shards.empty()) {
        if (!wanted.empty()) {
            fail("{} has no cluster {}; system.clusters lists them", store.address().url, wanted);
        }
        cluster.clear();
        shards = {store.address()};
    }
    for (const Address& address : shards) {
        ClickHouse shard(address, kSchemaTimeout);
        shard.run(fmt::format("CREATE DATABASE IF NOT EXISTS `{}`", address.path));
        for (const TableSchema& table : kDailyTables) {
            create_local(shard, table, cluster);
            create_distributed(shard, table, cluster);
        }
    }
    for (const Address& address : shards) {
        ClickHouse shard(address, kSchemaTimeout);
        create_local(shard, kSettings, cluster);
        RowsOut rows;
        rows(uint64_t{0}, std::string("created"), std::to_string(random_number()));
        rows(uint64_t{0}, std::string("cluster"), cluster);
        rows(uint64_t{0}, std::string("version"), std::string(kSchemaVersion));
        shard.insert(name_on_shard(kSettings, cluster), kSettings.names(false), rows);
        create_distributed(shard, kSettings, cluster);
    }
}

}  // namespace

uint64_t random_number() {
    std::random_device source("/dev/urandom");
    return std::uniform_int_distribution<uint64_t>()(source);
}

std::string TableSchema::names(bool with_day) const {
    std::vector<std::string> all;
    for (const std::string_view column : split(columns, ',')) {
        if (const std::string_view word = split(column, ' ').front(); with_day || word != "day") {
            all.emplace_back(word);
        }
    }
    return join(all, ", ");
}

Day StoreSettings::first_day() const {
    const Day today = day_of(wall_clock_now());
    return keep_days == 0 || keep_days > today ? 0 : static_cast<Day>(today - keep_days);
}

StoreSettings read_settings(ClickHouse& store) {
    RowsIn rows =
        store.select(fmt::format("SELECT serial, name, value FROM {} ORDER BY serial, "
                                 "name, value",
                                 store.table(kSettings.name)));
    StoreSettings settings;
    ContentHash identity;
    std::string version;
    std::string name;
    std::string value;
    for (uint64_t serial = 0; rows(serial, name, value);) {
        identity.add(ContentHash(serial, name, value).value());
        if (name == "version") {
            version = value;
        } else if (name == "cluster") {
            settings.cluster = value;
        } else if (name == "keep_days") {
            settings.keep_days = parse_unsigned(value).value_or(0);
        }
    }
    if (version.empty()) {
        throw Refusal(store.address().url + " is no store; dcprof push makes one",
                      Refusal::Kind::no_table);
    }
    if (version != kSchemaVersion) {
        fail("{} has version {} of the tables, and this dcprof knows {}; use a newer dcprof",
             store.address().url, version, kSchemaVersion);
    }
    settings.identity = identity.value();
    return settings;
}

StoreSettings prepare_store(ClickHouse& store, const std::string& cluster) {
    std::optional<StoreSettings> settings;
    try {
        settings = read_settings(store);
    } catch (const Refusal& refusal) {
        if (refusal.kind() != Refusal::Kind::no_table) {
            throw;
        }
        create_store(store, cluster);
        settings = read_settings(store);
    }
    if (!cluster.empty() && cluster != settings->cluster) {
        fail("{} was not made on the cluster {}; name another database", store.address().url,
             cluster);
    }
    return *settings;
}

void set_keep_days(ClickHouse& store, uint64_t days) {
    uint64_t last = 0;
    store.select("SELECT max(serial) FROM " + store.table(kSettings.name))(last);
    RowsOut rows;
    rows(last + 1, std::string("keep_days"), std::to_string(days));
    store.insert(kSettings.name, kSettings.names(false), rows);
}

void drop_old_days(ClickHouse& store, const StoreSettings& settings) {
    if (settings.keep_days == 0) {
        return;
    }
    for (const Address& address : settings.cluster.empty() ? std::vector{store.address()}
                                                           : shards_of(store, settings.cluster)) {
        ClickHouse shard(address, kSchemaTimeout);
        for (const TableSchema& table : kDailyTables) {
            const std::string name = shard.table(name_on_shard(table, settings.cluster));
            RowsIn days = shard.select(
                fmt::format("SELECT DISTINCT toYYYYMMDD(day) FROM {} WHERE day < toDate({})", name,
                            settings.first_day()));
            for (uint32_t day = 0; days(day);) {
                shard.run(fmt::format("ALTER TABLE {} DROP PARTITION ID '{}'", name, day));
            }
        }
    }
}

}  // namespace dcprof::fleet
