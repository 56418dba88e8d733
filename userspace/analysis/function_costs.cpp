// SPDX-License-Identifier: GPL-2.0-or-later
// Finding a function's frames in all stacks. A stack is numbered after its caller's, so one pass
// over them does it, whatever their depth.
#include "analysis/function_costs.h"

#include <algorithm>
#include <unordered_map>

#include "analysis/own_code.h"

namespace dcprof::analysis {
namespace {

/// By location. Debug information is read only for an inlined function, and only its image's.
std::vector<bool> locations_in(Profile& profile, FunctionId id) {
    Functions& functions = profile.functions();
    const Function& function = functions[id];
    const Catalog& catalog = profile.catalog();
    std::vector<bool> found(catalog.locations().size());
    for (size_t index = 1; index < found.size(); ++index) {
        const auto location = static_cast<LocationId>(index);
        if (functions.canonical(catalog[location].image) == functions.canonical(function.image)) {
            found[index] = function.inlined ? std::ranges::count(functions.places_at(location), id,
                                                                 &Place::function) > 0
                                            : functions.at(location) == id;
        }
    }
    return found;
}

class CostAdder {
public:
    CostAdder(Profile& profile, FunctionId function, bool inline_frames)
        : profile_(profile), function_(function), inline_frames_(inline_frames) {}

    /// One frame of the bucket's stack. `callee` is none for the innermost.
    void add(const Bucket& bucket, LocationId location, FunctionId callee) {
        Functions& functions = profile_.functions();
        const bool is_own = location == profile_.leaf(bucket);
        const FunctionId symbol = functions.at(location);
        add_to(costs.offsets_by_symbol[symbol][profile_.catalog()[location].offset], bucket,
               {is_own, is_own, callee});
        const std::span<const Place> places = functions.places_at(location);
        const Place& innermost = !inline_frames_ ? places.back()
                                 : profile_.catalog()[bucket.event].off_cpu
                                     ? own_place(functions, places)
                                     : places.front();
        for (size_t depth = 0; depth < places.size(); ++depth) {
            if (const Place& place = places[depth]; place.function == function_) {
                const Role role{is_own && &place == &innermost, is_own,
                                inline_frames_ && depth > 0 ? places[depth - 1].function : callee};
                const SourceLine line =
                    place.line == 0 ? SourceLine{} : SourceLine{place.file, place.line};
                add_to(costs.lines[line], bucket, role);
                add_to(costs.whole, bucket, role);
            }
        }
    }

    FunctionCosts costs;

private:
    struct Role {
        bool is_self = false;
        bool is_own = false;
        FunctionId callee = kNoFunction;
    };

    /// A bucket's frames come innermost first, and only the first of them counts.
    void add_to(CodeCost& cost, const Bucket& bucket, Role role) {
        if (std::exchange(last_added_[&cost], &bucket) == &bucket) {
            return;
        }
        cost.total += bucket.weight;
        cost.own += role.is_own ? bucket.weight : Weight{};
        cost.self += role.is_self ? bucket.weight : Weight{};
        if (role.callee != kNoFunction) {
            cost.callees[role.callee] += bucket.weight;
        }
    }

    Profile& profile_;
    FunctionId function_;
    bool inline_frames_;
    std::unordered_map<const CodeCost*, const Bucket*> last_added_;
};

/// Goes from one bucket's stack to the next by the frames in which they differ, which are few.
/// A function's total is all that was added while it was on the stack.
class TotalAdder {
public:
    TotalAdder(Profile& profile, bool inline_frames)
        : catalog_(profile.catalog()),
          functions_(profile.functions()),
          inline_frames_(inline_frames),
          is_on_path_(catalog_.stacks().size()),
          symbols_(catalog_.locations().size()) {}

    void add(const Bucket& bucket) {
        go_to(bucket.stack);
        sum_ += bucket.weight;
        if (is_truncated(bucket.end)) {
            total_of(kTruncated).weight += bucket.weight;
        }
    }

    std::vector<Weight> finish() {
        go_to(kEmptyStack);
        std::vector<Weight> weights(functions_.size());
        std::ranges::transform(totals_, weights.begin(), &OpenTotal::weight);
        return weights;
    }

private:
    struct OpenTotal {
        Weight weight;
        uint32_t frames = 0;  ///< On the path.
    };

    OpenTotal& total_of(FunctionId function) {
        if (index_of(function) >= totals_.size()) {
            totals_.resize(index_of(function) + 1);
        }
        return totals_[index_of(function)];
    }

    void go_to(StackId stack) {
        for (; stack != kEmptyStack && !is_on_path_[index_of(stack)];
             stack = catalog_[stack].caller) {
            entered_.push_back(stack);
        }
        for (; top_ != stack; top_ = catalog_[top_].caller) {
            mark(top_, false);
        }
        for (; !entered_.empty(); entered_.pop_back()) {
            mark(top_ = entered_.back(), true);
        }
    }

    void mark(StackId stack, bool enters) {
        is_on_path_[index_of(stack)] = enters;
        const LocationId location = catalog_[stack].location;
        if (inline_frames_) {
            for (const Place& place : functions_.places_at(location)) {
                count(place.function, enters);
            }
            return;
        }
        FunctionId& symbol = symbols_[index_of(location)];
        count(symbol != kNoFunction ? symbol : symbol = functions_.at(location), enters);
    }

    /// The weight wraps around below zero until the function has been left.
    void count(FunctionId function, bool enters) {
        OpenTotal& total = total_of(function);
        if (enters && total.frames++ == 0) {
            total.weight -= sum_;
        } else if (!enters && --total.frames == 0) {
            total.weight += sum_;
        }
    }

    const Catalog& catalog_;
    Functions& functions_;
    bool inline_frames_;
    std::vector<bool> is_on_path_;     ///< By stack.
    std::vector<FunctionId> symbols_;  ///< By location.
    std::vector<OpenTotal> totals_;    ///< By function.
    std::vector<StackId> entered_;
    StackId top_ = kEmptyStack;
    Weight sum_;
};

}  // namespace

std::vector<Weight> totals_by_function(Profile& profile, const Column& column, bool inline_frames) {
    TotalAdder adder(profile, inline_frames);
    for (const Bucket* bucket : column.buckets) {
        adder.add(*bucket);
    }
    return adder.finish();
}

std::vector<bool> stacks_with(Profile& profile, FunctionId function) {
    const std::vector<bool> inside = locations_in(profile, function);
    const Catalog& catalog = profile.catalog();
    std::vector<bool> found(catalog.stacks().size());
    for (size_t index = 1; index < found.size(); ++index) {
        const auto& stack = catalog[static_cast<StackId>(index)];
        found[index] = inside[index_of(stack.location)] || found[index_of(stack.caller)];
    }
    return found;
}

FunctionId CodeCost::main_callee() const {
    constexpr double kLeastPercent = 10;
    const auto heaviest =
        std::ranges::max_element(callees, {}, [](const auto& entry) { return entry.second; });
    const bool is_minor =
        heaviest == callees.end() ||
        (percent(heaviest->second, total) < kLeastPercent && self > heaviest->second);
    return is_minor ? kNoFunction : heaviest->first;
}

FunctionCosts costs_within(Profile& profile, const Column& column, FunctionId function,
                           bool inline_frames) {
    const std::vector<bool> inside = locations_in(profile, function);
    const Catalog& catalog = profile.catalog();
    // For each stack, the innermost of its frames that the function called.
    std::vector<StackId> called(catalog.stacks().size(), kEmptyStack);
    for (size_t index = 1; index < called.size(); ++index) {
        const auto id = static_cast<StackId>(index);
        const StackId caller = catalog[id].caller;
        called[index] = inside[index_of(catalog[caller].location)] ? id : called[index_of(caller)];
    }

    CostAdder adder(profile, function, inline_frames);
    for (const Bucket* bucket : column.buckets) {
        if (const LocationId top = catalog[bucket->stack].location; inside[index_of(top)]) {
            adder.add(*bucket, top, kNoFunction);
        }
        for (StackId frame = called[index_of(bucket->stack)]; frame != kEmptyStack;) {
            const StackId caller = catalog[frame].caller;
            adder.add(*bucket, catalog[caller].location,
                      profile.functions().at(catalog[frame].location));
            frame = called[index_of(caller)];
        }
    }
    return std::move(adder.costs);
}

Place heaviest_own_line(Profile& profile, const Column& column, FunctionId function) {
    const std::vector<bool> inside = locations_in(profile, function);
    const Catalog& catalog = profile.catalog();
    // For each stack, its innermost frame that is in the function.
    std::vector<StackId> frames(catalog.stacks().size(), kEmptyStack);
    for (size_t index = 1; index < frames.size(); ++index) {
        const auto id = static_cast<StackId>(index);
        frames[index] =
            inside[index_of(catalog[id].location)] ? id : frames[index_of(catalog[id].caller)];
    }
    std::map<StackId, Weight> by_frame;
    for (const Bucket* bucket : column.buckets) {
        by_frame[frames[index_of(bucket->stack)]] += bucket->weight;
    }
    by_frame.erase(kEmptyStack);

    Functions& functions = profile.functions();
    std::map<std::pair<FunctionId, SourceLine>, Weight> by_line;
    for (const auto& [frame, weight] : by_frame) {
        std::span<const Place> places =
            functions.places_at(own_location(catalog, functions, frame));
        if (const auto own = std::ranges::find(places, function, &Place::function);
            own != places.end()) {
            places = places.subspan(own - places.begin());
        }
        const Place& place = own_place(functions, places);
        by_line[{place.function, {place.file, place.line}}] += weight;
    }
    const auto heaviest =
        std::ranges::max_element(by_line, {}, [](const auto& entry) { return entry.second; });
    if (heaviest == by_line.end()) {
        return {};
    }
    const auto& [own, line] = heaviest->first;
    return {own, line.file, line.line};
}

}  // namespace dcprof::analysis
