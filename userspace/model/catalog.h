// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that samples refer to. Each thing stands once, and rows are only ever added, so a
// sample is a few numbers. Only readers have a catalog; the recorder writes a log.
//
//     sample -> stack -> location -> image
//        |        '-> stack (its caller)  '-> symbol
//        '-> task -> image (its executable)
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/image.h"
#include "model/table.h"

namespace dcprof {

// Row 0 of each table but the events stands for "none".
constexpr ImageId kNoImage{0};
constexpr SymbolId kNoSymbol{0};
constexpr LocationId kNoLocation{0};
constexpr StackId kEmptyStack{0};
constexpr TaskId kNoTask{0};

struct ImageSymbol : Symbol {
    ImageId image = kNoImage;
};

/// A place in code. For a caller it lies inside the call instruction, not after it.
struct Location {
    Offset offset = 0;
    ImageId image = kNoImage;
    SymbolId symbol = kNoSymbol;

    bool operator==(const Location&) const = default;
};

/// Stacks form a tree: each is its innermost frame on top of a shorter stack, which comes
/// earlier in the table. Kernel frames lie on top of the user frames that led to them.
struct Stack {
    StackId caller = kEmptyStack;
    LocationId location = kNoLocation;

    bool operator==(const Stack&) const = default;
};

/// A thread while it has one name and runs one program.
struct Task {
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint32_t namespace_pid = 0;  ///< Its pid as it sees it; 0 if not known.
    uint64_t generation = 0;     ///< Tells apart processes and programs that had the same pid.
    std::string name;
    ImageId executable = kNoImage;  ///< None for a kernel thread, or if not known.
    uint64_t cgroup_id = 0;
    std::string cgroup;  ///< Its path; empty if not known.
    LabelsId labels{};
    /// The start of its process's command line, if known. It may hold secrets: no export has it.
    std::string arguments;

    bool operator==(const Task&) const = default;
    /// What a CPU runs when it has no work. Tasks outside the recorder's pid namespace have pid 0
    /// too, but not that name.
    bool is_idle() const { return pid == 0 && tid == 0 && name.starts_with("swapper"); }
};

struct Tally {
    Counter counter = Counter::other;
    EventId event{};  ///< Only for the counters that go by event.
    uint64_t amount = 0;
};

class Catalog {
public:
    Catalog();
    Catalog(Catalog&&) noexcept;
    Catalog& operator=(Catalog&&) noexcept;
    ~Catalog();

    const Event& operator[](EventId id) const { return events_[id]; }
    const Labels& operator[](LabelsId id) const { return labels_[id]; }
    const ImageInfo& operator[](ImageId id) const { return images_[id]; }
    const ImageSymbol& operator[](SymbolId id) const { return symbols_[id]; }
    const Location& operator[](LocationId id) const { return locations_[id]; }
    const Stack& operator[](StackId id) const { return stacks_[id]; }
    const Task& operator[](TaskId id) const { return tasks_[id]; }

    const Table<EventId, Event>& events() const { return events_; }
    const Table<LabelsId, Labels>& labels() const { return labels_; }
    const Table<ImageId, ImageInfo>& images() const { return images_; }
    const Table<SymbolId, ImageSymbol>& symbols() const { return symbols_; }
    const Table<LocationId, Location>& locations() const { return locations_; }
    const Table<StackId, Stack>& stacks() const { return stacks_; }
    const Table<TaskId, Task>& tasks() const { return tasks_; }
    /// More than one when several recordings were merged.
    const std::vector<Session>& sessions() const { return sessions_; }
    /// An empty one if there is none.
    const Session& first_session() const;
    const std::vector<Tally>& tallies() const { return tallies_; }
    /// What the recorder had to say about the quality of its data.
    const std::vector<std::string>& notes() const { return notes_; }
    /// The locations that name_late() has changed, in that order.
    const std::vector<LocationId>& named_late() const { return named_late_; }

    // Each of these finds the row or adds it.
    EventId intern(const Event& event);      ///< By name and rate.
    ImageId intern(const ImageInfo& image);  ///< By kind, path, content, place and problem.
    LabelsId intern(const Labels& labels);
    SymbolId intern(ImageId image, Symbol symbol);
    LocationId intern(const Location& location);
    TaskId intern(const Task& task);
    StackId intern(Stack stack) {
        // Most stacks directly follow their caller in the table, and need no index.
        const auto next = static_cast<StackId>(index_of(stack.caller) + 1);
        if (index_of(next) == stacks_.size()) {
            return stacks_.add(stack);
        }
        return stacks_[next] == stack ? next : intern_branch(stack);
    }

    // These take many rows at once, which is faster because their cache misses overlap.
    std::vector<LocationId> intern(std::span<const Location> locations);
    /// `tree` has the form of stacks(), but a stack may stand in it many times. `ids` has the
    /// catalog's numbers for its first rows, at least for row 0, and gets those of the rest.
    void intern(const Table<StackId, Stack>& tree, std::vector<StackId>& ids);

    /// A row that intern() never gives, for a location whose name may yet turn out to differ.
    LocationId add_apart(const Location& location) { return locations_.add(location); }

    /// Gives a location its first symbol, or takes that away: a JIT map may come after the sample.
    void name_late(LocationId location, SymbolId symbol);
    void add_session(const Session& session);
    void add_note(const std::string& note);
    void count(Counter counter, uint64_t amount, EventId event = {});

    uint64_t total(Counter counter) const;
    uint64_t total(Counter counter, EventId event) const;
    /// Samples that were taken and not kept, for any cause.
    uint64_t lost() const;
    Unnamed why_unnamed(LocationId location) const;

private:
    struct Indexes;

    StackId intern_branch(Stack stack);

    Table<EventId, Event> events_;
    Table<LabelsId, Labels> labels_;
    Table<ImageId, ImageInfo> images_;
    Table<SymbolId, ImageSymbol> symbols_;
    Table<LocationId, Location> locations_;
    Table<StackId, Stack> stacks_;
    Table<TaskId, Task> tasks_;
    std::vector<Session> sessions_;
    std::vector<Tally> tallies_;
    std::vector<std::string> notes_;
    std::vector<LocationId> named_late_;
    std::unique_ptr<Indexes> indexes_;
};

}  // namespace dcprof
