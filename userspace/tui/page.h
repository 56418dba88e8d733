// SPDX-License-Identifier: GPL-2.0-or-later
// Where the user is. A page outlasts the profile that it shows: `top` has a new one each second,
// another range of time is read anew, and a comparison has two. So it knows things by name.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/profile.h"
#include "tui/cursor.h"

namespace dcprof::tui {

struct FunctionName {
    std::string name;
    std::string image;  ///< Its path.
    Offset start = 0;
    bool inlined = false;
    /// The profile in which it was chosen, and its id there.
    std::weak_ptr<const analysis::Profile> profile;
    analysis::FunctionId id = analysis::kNoFunction;

    bool operator==(const FunctionName& other) const {
        return id == other.id && name == other.name && image == other.image && start == other.start;
    }
};

/// The samples that the user has chosen.
struct Scope {
    size_t event = 0;  ///< A position among the events that can be shown.
    std::optional<uint32_t> pid;
    std::optional<uint32_t> tid;
    std::optional<std::string> thread_name;
    std::optional<std::string> image;  ///< The path of the sampled one.
    TimeRange time;                    ///< As Filter::elapsed.
    std::vector<FunctionName> focus;   ///< A stack must hold them all.

    bool operator==(const Scope&) const = default;
};

enum class Kind : uint8_t {
    functions,
    images,
    processes,
    threads,
    times,
    calls,
    top_down,
    bottom_up,
    flame_graph,
    code,
    trust,
    keys,
};

/// From the root of a tree down, each frame as Slice::mark_of() gives it.
using FramePath = std::vector<uint64_t>;

struct Page {
    Kind kind = Kind::functions;
    Scope scope;
    size_t side = 0;  ///< In a comparison, 0 is before and 1 after.
    /// What calls and code are about, and where a tree or a flame graph starts.
    std::optional<FunctionName> subject;
    std::string search;
    Cursor cursor;

    // What single kinds remember.
    std::map<uint64_t, bool> is_open;  ///< The rows of a tree that the user opened or closed.
    FramePath zoom;
    std::optional<FramePath> box;
    bool starts_at_self = false;         ///< Code starts at the line with most of its own,
    std::optional<FunctionName> callee;  ///< or at the one that calls this most.
    size_t columns_scrolled = 0;
    Cursor instruction;
    bool in_instructions = false;
    std::optional<size_t> first_of_range;

    /// Another kind of page about the same samples.
    Page leading_to(Kind next, std::optional<FunctionName> function = {}) const {
        return {.kind = next, .scope = scope, .side = side, .subject = std::move(function)};
    }
};

}  // namespace dcprof::tui
