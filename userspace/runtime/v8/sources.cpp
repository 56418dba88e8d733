// SPDX-License-Identifier: GPL-2.0-or-later
// V8 keeps positions in characters, and counts lines only when asked. So the source is read here.
#include "runtime/v8/sources.h"

#include "runtime/v8/v8.h"

namespace dcprof::runtime::v8 {
namespace {

// In a Script.
constexpr uint64_t kScriptSource = 8;
constexpr uint64_t kScriptName = 16;
constexpr uint64_t kScriptLineOffset = 24;
constexpr uint64_t kScriptId = 64;

constexpr uint32_t kLongestSource = 64 * kMiB;
constexpr size_t kMostLines = 2'000'000;
constexpr size_t kMostScriptBytes = 8 * kMiB;
constexpr size_t kMostSources = 50'000;

std::vector<uint32_t> read_line_starts(Objects& objects, uint64_t source) {
    std::vector<uint32_t> starts{0};
    uint32_t position = 0;
    uint32_t last = 0;
    const bool is_whole = objects.visit(source, kLongestSource, [&](Bytes piece, size_t width) {
        for (size_t at = 0; at < piece.size() && starts.size() < kMostLines; at += width) {
            const uint32_t unit =
                width == 1 ? load<uint8_t>(&piece[at]) : load<uint16_t>(&piece[at]);
            position++;
            if (unit == '\n' && last == '\r') {
                starts.back() = position;
            } else if (unit == '\n' || unit == '\r' || unit == 0x2028 || unit == 0x2029) {
                starts.push_back(position);
            }
            last = unit;
        }
    });
    const bool is_cut = position == kLongestSource || starts.size() == kMostLines;
    return is_whole && !is_cut ? starts : std::vector<uint32_t>();
}

}  // namespace

uint32_t Script::line_at(int64_t position) const {
    if (position < 0 || line_starts.empty()) {
        return 0;
    }
    return first_line + static_cast<uint32_t>(std::ranges::upper_bound(line_starts, position) -
                                              line_starts.begin());
}

uint64_t serial_of(Objects& objects, uint64_t shared) {
    const Layout& layout = objects.layout();
    const RemoteStruct fields = objects.as(layout.type.shared, shared, layout.shared_flags + kSlot);
    const RemoteStruct script =
        objects.as(layout.type.script, fields.get(layout.version.shared_script), kScriptId + kSlot);
    // Its number in the script follows the flags.
    return script ? script.get(kScriptId) | (fields.get(layout.shared_flags) >> 32) | 1U << 31 : 0;
}

std::shared_ptr<const Script> Sources::script_at(uint64_t script) {
    constexpr int kTries = 3;
    const auto read = [&] {
        return objects_.as(objects_.layout().type.script, script, kScriptId + kSlot);
    };
    for (int tries = 0; tries < kTries; tries++) {
        const RemoteStruct fields = read();
        if (!fields) {
            break;
        }
        const int32_t id = small_integer(fields.get(kScriptId));
        if (const auto known = scripts_.find(id); known != scripts_.end()) {
            return known->second;
        }
        Script found{objects_.text(fields.get(kScriptName)),
                     static_cast<uint32_t>(small_integer(fields.get(kScriptLineOffset))),
                     read_line_starts(objects_, fields.get(kScriptSource))};
        // These two strings may be young, and so move at any time.
        const RemoteStruct again = read();
        if (again.get(kScriptName) != fields.get(kScriptName) ||
            again.get(kScriptSource) != fields.get(kScriptSource) ||
            (found.line_starts.empty() && tries + 1 < kTries)) {
            continue;
        }
        constexpr std::string_view kScheme = "file://";
        found.file.erase(0, found.file.starts_with(kScheme) ? kScheme.size() : 0);
        script_bytes_ +=
            2 * sizeof found + found.file.size() + found.line_starts.capacity() * sizeof(uint32_t);
        if (script_bytes_ > kMostScriptBytes) {
            scripts_.clear();
            sources_.clear();
            script_bytes_ = 0;
        }
        return scripts_[id] = std::make_shared<const Script>(std::move(found));
    }
    return nullptr;
}

/// A ScopeInfo has the names and the details of its variables, and then the function's name, a
/// slot, and the name that was inferred from where the function is assigned.
std::optional<std::pair<std::string, int32_t>> Sources::name_and_start(uint64_t scope) {
    constexpr uint32_t kHasName = 3 << 12;
    constexpr uint32_t kHasInferredName = 1 << 14;
    constexpr uint64_t kMostNamesInline = 74;
    const bool is_new = objects_.layout().version.is_from_13();
    const RemoteStruct head = objects_.as(objects_.layout().type.scope, scope, 5 * kSlot);
    if (!head) {
        return std::nullopt;
    }
    const auto flags = head.get<uint32_t>(is_new ? kSlot : kSlot + sizeof(uint32_t));
    if ((flags & kHasName) == 0 || (flags & kHasInferredName) == 0) {
        return std::pair("", 0);  // A script, a module or the code of an eval.
    }
    const uint64_t variables = head.get(3 * kSlot) >> 32;
    const uint64_t names = variables <= kMostNamesInline ? variables : 1;
    const uint64_t name_at = ((is_new ? 6 : 4) + names + variables) * kSlot;
    std::string name = objects_.text(objects_.field(scope, name_at));
    if (name.empty()) {
        name = objects_.text(objects_.field(scope, name_at + 2 * kSlot));
    }
    return std::pair(name, small_integer(is_new ? head.get(4 * kSlot)
                                                : objects_.field(scope, name_at + 3 * kSlot)));
}

std::optional<Source> Sources::of(uint64_t shared) {
    if (const auto known = sources_.find(shared); known != sources_.end()) {
        return known->second;
    }
    if (sources_.size() >= kMostSources) {
        forget_addresses();
    }
    const Layout& layout = objects_.layout();
    const RemoteStruct fields = objects_.as(layout.type.shared, shared, layout.shared_flags);
    const auto named = name_and_start(fields.get(layout.version.shared_name));
    std::shared_ptr<const Script> script = script_at(fields.get(layout.version.shared_script));
    if (!named || !script) {
        return std::nullopt;
    }
    const auto& [name, start] = *named;
    const FunctionId function =
        objects_.host().functions.intern({kImage,
                                          !name.empty() ? name
                                          : start == 0  ? "(top level)"
                                                        : "(anonymous)",
                                          script->file, script->line_at(start)});
    return sources_[shared] = {function, std::move(script)};
}

}  // namespace dcprof::runtime::v8
