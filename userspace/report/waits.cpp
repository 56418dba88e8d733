// SPDX-License-Identifier: GPL-2.0-or-later
// report --wall and report --locks.
#include "analysis/waits.h"
#include "base/json.h"
#include "report/formats.h"
#include "report/table.h"

namespace dcprof::report {
namespace {

using analysis::LockWaits;

constexpr size_t kPartiesShown = 3;
constexpr std::array<std::string_view, kWaitWords.size()> kWaitKeys = {"lock", "io", "sleep",
                                                                       "other", "cpu_wait"};

std::vector<std::string> names_of(const analysis::Profile& profile, const LockWaits::Party& party) {
    std::vector<std::string> names;
    names.reserve(party.calls.size());
    for (const analysis::FunctionId function : party.calls) {
        names.push_back(profile.functions().frame_name(function));
    }
    return names;
}

void write_locks_json(const analysis::Profile& profile, const std::vector<LockWaits>& locks,
                      Output& out) {
    Json json(out);
    const auto write_party = [&](const LockWaits::Party& party) {
        json.field("thread", party.thread)
            .field("calls", names_of(profile, party))
            .field("ns", party.weight.period);
    };
    json.object([&] {
        json.key("locks").objects(locks, [&](const LockWaits& lock) {
            json.field("name", null_if_empty(lock.name));
            json.field("address",
                       null_if_empty(lock.address != 0 ? fmt::format("{:#x}", lock.address) : ""));
            json.field("ns", lock.weight.period);
            json.key("waiters").objects(lock.waiters, write_party);
            json.key("releasers").objects(lock.releasers, write_party);
        });
    });
}

}  // namespace

void write_wall_clock(analysis::Profile& profile, const Request& request, Output& out) {
    const std::vector<analysis::ThreadLife> lives = analysis::thread_lives(profile);
    if (request.format == Format::json) {
        Json json(out);
        json.object([&] {
            json.key("threads").objects(lives, [&](const analysis::ThreadLife& life) {
                json.field("pid", life.pid).field("tid", life.tid).field("name", life.name);
                json.field("ns", life.total()).field("running", life.running);
                for (size_t kind = 0; kind < kWaitKeys.size(); ++kind) {
                    json.field(kWaitKeys[kind], life.waiting[kind]);
                }
            });
        });
        return;
    }
    using enum WaitKind;
    Table table;
    for (const char* title :
         {"time", "running", "for CPU", "lock", "I/O", "sleep", "other", "tid"}) {
        table.add_column(title, true);
    }
    for (const analysis::ThreadLife& life : lives) {
        const auto share = [&](Nanoseconds part) {
            const double percent = analysis::percent(part, life.total());
            return part == 0
                       ? Table::Cell{"-", Colour::faint}
                       : Table::Cell{fmt::format("{:.1f}%", percent), colour_of_share(percent)};
        };
        std::vector<Table::Cell> cells = {{format_duration(life.total())}, share(life.running)};
        for (const WaitKind kind : {cpu, lock, io, sleep, other}) {
            cells.push_back(share(life.waiting[static_cast<size_t>(kind)]));
        }
        cells.push_back({std::to_string(life.tid)});
        table.add_row(std::move(cells), {.names = {life.name}});
    }
    table.write("thread", request.style, out);
}

void write_locks(analysis::Profile& profile, const Request& request, Output& out) {
    std::vector<LockWaits> locks = analysis::lock_waits(profile);
    uint64_t total = 0;
    for (const LockWaits& lock : locks) {
        total += lock.weight.period;
    }
    std::erase_if(locks, [&](const LockWaits& lock) {
        return analysis::percent(lock.weight.period, total) < request.threshold;
    });
    if (request.format == Format::json) {
        return write_locks_json(profile, locks, out);
    }
    Table table;
    table.add_column("waited", true);
    table.add_column("", false);
    table.add_column("thread", false);
    const auto add_parties = [&](std::span<const LockWaits::Party> parties, const char* role) {
        for (const LockWaits::Party& party :
             parties.first(std::min(parties.size(), kPartiesShown))) {
            table.add_row(
                {{format_duration(party.weight.period)}, {role, Colour::faint}, {party.thread}},
                {.names = names_of(profile, party)});
        }
    };
    for (const LockWaits& lock : locks) {
        const std::string name = !lock.name.empty()  ? lock.name
                                 : lock.address != 0 ? fmt::format("at {:#x}", lock.address)
                                                     : "without an address";
        table.add_row(
            {{format_duration(lock.weight.period), Colour::bold}, {"lock", Colour::bold}, {}},
            {.names = {name}, .colour = Colour::bold});
        add_parties(lock.waiters, "waiter");
        add_parties(lock.releasers, "ended by");
    }
    table.write("where", request.style, out);
}

}  // namespace dcprof::report
