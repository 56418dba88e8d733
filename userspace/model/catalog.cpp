// SPDX-License-Identifier: GPL-2.0-or-later
// Finding or adding the rows of a catalog.
#include "model/catalog.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "base/error.h"
#include "base/hash.h"
#include "base/hash_index.h"

namespace dcprof {
namespace {

template <typename High, typename Low>
uint64_t pack(High high, Low low) {
    return static_cast<uint64_t>(high) << 32 | static_cast<uint64_t>(low);
}

uint64_t hash_text(const std::string& text) {
    return std::hash<std::string>{}(text);
}

uint64_t hash_of(const Location& location) {
    return hash_pair(location.offset, pack(location.image, location.symbol));
}

uint64_t hash_of(Stack stack) {
    return hash_pair(pack(stack.caller, stack.location), 0);
}

}  // namespace

struct Catalog::Indexes {
    HashIndex<ImageId> images;
    HashIndex<SymbolId> symbols;
    HashIndex<LocationId> locations;
    // The stacks that do not directly follow their caller.
    std::vector<StackId> outermost;  ///< Those without one, by their location.
    HashIndex<StackId> branches;
    HashIndex<TaskId> tasks;
    std::map<Labels, LabelsId> labels;
};

Catalog::Catalog() : indexes_(std::make_unique<Indexes>()) {
    images_.add({.path = "[unknown]", .problem = Unnamed::damaged_recording});
    intern(Labels{});
    symbols_.add({});
    locations_.add({});
    stacks_.add({});
    tasks_.add({.name = "[unknown]"});
}

Catalog::Catalog(Catalog&&) noexcept = default;
Catalog& Catalog::operator=(Catalog&&) noexcept = default;
Catalog::~Catalog() = default;

EventId Catalog::intern(const Event& event) {
    const auto key = [](const Event& e) { return std::tie(e.name, e.period, e.frequency); };
    const auto known = std::find_if(events_.begin(), events_.end(),
                                    [&](const Event& e) { return key(e) == key(event); });
    if (known != events_.end()) {
        return static_cast<EventId>(known - events_.begin());
    }
    constexpr size_t kMostEvents = 4096;
    if (events_.size() == kMostEvents) {
        fail("there are more than {} different events; read fewer files at once", kMostEvents);
    }
    return events_.add(event);
}

ImageId Catalog::intern(const ImageInfo& image) {
    const auto key = [](const ImageInfo& i) {
        return std::tie(i.kind, i.path, i.content_key, i.build_id, i.problem, i.segments);
    };
    return indexes_->images.intern(
        hash_pair(hash_text(image.path), hash_text(image.content_key + image.build_id)),
        [&](ImageId id) { return key(images_[id]) == key(image); },
        [&] { return images_.add(image); });
}

LabelsId Catalog::intern(const Labels& labels) {
    const auto [known, is_new] = indexes_->labels.try_emplace(labels);
    return is_new ? known->second = labels_.add(labels) : known->second;
}

SymbolId Catalog::intern(ImageId image, Symbol symbol) {
    return indexes_->symbols.intern(
        hash_pair(symbol.start, pack(symbol.line, image)) ^ hash_text(symbol.name),
        [&](SymbolId id) {
            const ImageSymbol& known = symbols_[id];
            return known.image == image && known.start == symbol.start &&
                   known.name == symbol.name && known.line == symbol.line &&
                   known.file == symbol.file;
        },
        [&] {
            return symbols_.add({std::move(symbol), image});
        });
}

LocationId Catalog::intern(const Location& location) {
    return indexes_->locations.intern(
        hash_of(location), [&](LocationId id) { return locations_[id] == location; },
        [&] { return locations_.add(location); });
}

[[gnu::flatten]] std::vector<LocationId> Catalog::intern(std::span<const Location> locations) {
    std::vector<LocationId> ids(locations.size());
    for (const Location& location : locations) {
        indexes_->locations.prefetch(hash_of(location));
    }
    for (size_t index = 0; index < ids.size(); ++index) {
        ids[index] = locations[index] == Location{} ? kNoLocation : intern(locations[index]);
    }
    return ids;
}

StackId Catalog::intern_branch(Stack stack) {
    if (stack.caller == kEmptyStack) {
        if (index_of(stack.location) >= indexes_->outermost.size()) {
            indexes_->outermost.resize(2 * locations_.size());
        }
        StackId& known = indexes_->outermost[index_of(stack.location)];
        return known = known != kEmptyStack ? known : stacks_.add(stack);
    }
    return indexes_->branches.intern(
        hash_of(stack), [&](StackId id) { return stacks_[id] == stack; },
        [&] { return stacks_.add(stack); });
}

// A row can be looked up once its caller has been. So the rows that are ready wait in a queue while
// their memory is fetched, and each that leaves it lets in its callees.
[[gnu::flatten]] void Catalog::intern(const Table<StackId, Stack>& tree,
                                      std::vector<StackId>& ids) {
    struct Links {  // To the callees other than the next row.
        StackId first_callee = kEmptyStack;
        StackId next_sibling = kEmptyStack;
    };
    const size_t first = ids.size();
    ids.resize(tree.size());
    std::vector<Links> links(tree.size() - first);
    std::vector<StackId> ready;
    ready.reserve(links.size());
    const auto in_catalog = [&](StackId row) {
        return Stack{ids[index_of(tree[row].caller)], tree[row].location};
    };
    const auto let_in = [&](StackId row) {
        const Stack stack = in_catalog(row);
        if (stack.caller != kEmptyStack) {
            __builtin_prefetch(&stacks_[stack.caller] + 1);
            indexes_->branches.prefetch(hash_of(stack));
        } else if (index_of(stack.location) < indexes_->outermost.size()) {
            __builtin_prefetch(&indexes_->outermost[index_of(stack.location)]);
        }
        ready.push_back(row);
    };

    for (size_t index = first; index < tree.size(); ++index) {
        const auto row = static_cast<StackId>(index);
        if (const size_t caller = index_of(tree[row].caller); caller < first) {
            let_in(row);
        } else if (caller + 1 != index) {
            links[index - first].next_sibling =
                std::exchange(links[caller - first].first_callee, row);
        }
    }
    for (size_t done = 0; done < ready.size(); ++done) {
        StackId row = ready[done];
        Stack stack = in_catalog(row);
        for (;;) {
            const StackId id = ids[index_of(row)] = intern(stack);
            for (StackId callee = links[index_of(row) - first].first_callee; callee != kEmptyStack;
                 callee = links[index_of(callee) - first].next_sibling) {
                let_in(callee);
            }
            const auto next = static_cast<StackId>(index_of(row) + 1);
            if (index_of(next) == tree.size() || tree[next].caller != row) {
                break;
            }
            // Goes straight on where the row after this one is in the cache, and settles it.
            const auto after = static_cast<StackId>(index_of(id) + 1);
            const Stack callee{id, tree[next].location};
            if (index_of(after) != stacks_.size() &&
                (index_of(id) != index_of(stack.caller) + 1 || stacks_[after] != callee)) {
                let_in(next);
                break;
            }
            row = next;
            stack = callee;
        }
    }
}

TaskId Catalog::intern(const Task& task) {
    return indexes_->tasks.intern(
        hash_pair(pack(task.tid, task.executable), task.generation ^ task.cgroup_id) ^
            hash_pair(hash_text(task.name), hash_text(task.cgroup) + index_of(task.labels)),
        [&](TaskId id) { return tasks_[id] == task; }, [&] { return tasks_.add(task); });
}

void Catalog::name_late(LocationId location, SymbolId symbol) {
    if (location != kNoLocation &&
        (symbol == kNoSymbol) != (locations_[location].symbol == kNoSymbol)) {
        locations_[location].symbol = symbol;
        named_late_.push_back(location);
    }
}

const Session& Catalog::first_session() const {
    static const Session none;
    return sessions_.empty() ? none : sessions_.front();
}

void Catalog::add_session(const Session& session) {
    if (sessions_.empty() || sessions_.back() != session) {
        sessions_.push_back(session);
    }
}

void Catalog::add_note(const std::string& note) {
    constexpr size_t kMostNotes = 1000;
    if (notes_.size() < kMostNotes &&
        std::find(notes_.begin(), notes_.end(), note) == notes_.end()) {
        notes_.push_back(note);
    }
}

void Catalog::count(Counter counter, uint64_t amount, EventId event) {
    for (Tally& tally : tallies_) {
        if (tally.counter == counter && tally.event == event) {
            tally.amount += amount;
            return;
        }
    }
    if (amount > 0) {
        tallies_.push_back({counter, event, amount});
    }
}

uint64_t Catalog::total(Counter counter) const {
    uint64_t sum = 0;
    for (const Tally& tally : tallies_) {
        sum += tally.counter == counter ? tally.amount : 0;
    }
    return sum;
}

uint64_t Catalog::total(Counter counter, EventId event) const {
    const auto tally = std::find_if(tallies_.begin(), tallies_.end(), [&](const Tally& t) {
        return t.counter == counter && t.event == event;
    });
    return tally == tallies_.end() ? 0 : tally->amount;
}

uint64_t Catalog::lost() const {
    uint64_t sum = 0;
    for (const Tally& tally : tallies_) {
        sum += is_loss(tally.counter) ? tally.amount : 0;
    }
    return sum;
}

Unnamed Catalog::why_unnamed(LocationId location) const {
    const Location& place = locations_[location];
    if (place.symbol != kNoSymbol) {
        return symbols_[place.symbol].name.empty() ? Unnamed::stripped : Unnamed::named;
    }
    const Unnamed problem = images_[place.image].problem;
    return problem == Unnamed::named ? Unnamed::no_symbol : problem;
}

}  // namespace dcprof
