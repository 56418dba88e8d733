// SPDX-License-Identifier: GPL-2.0-or-later
// The search follows classes, and the usual wrappers of functions. The offsets are those of 3.9 and
// 3.10.
#include "runtime/python/qualified_names.h"

#include <utility>

#include "runtime/python/objects.h"

namespace dcprof::runtime::python {
namespace {

constexpr int kWord = 8;
constexpr int kDictUsed = 16;
constexpr int kCodeConstants = 56;
constexpr size_t kMostHolders = 200'000;

std::string read_string(const Offsets& at, FrozenMemory& memory, uint64_t object) {
    constexpr uint64_t kLongest = 1024;
    const unsigned state = memory.at<uint32_t>(object + at.string_state) >> at.kind_bit;
    const bool is_ascii = (state & 16) != 0;
    Proven::Text text{.unit = state & 7};
    text.bytes.resize(std::min(memory.at(object + at.size), kLongest) * text.unit);
    return type_name(at, memory, object) == "str" &&
                   memory.read(object + (is_ascii ? at.ascii : at.not_ascii),
                               std::as_writable_bytes(std::span(text.bytes)))
               ? to_utf8(text)
               : "";
}

}  // namespace

class QualifiedNames::Search {
public:
    explicit Search(QualifiedNames& owner) : owner_(owner), at_(owner.at_), memory_(owner.live_) {}

    void visit_dict(uint64_t dict, int depth) {
        constexpr int kKeys = 32;
        constexpr int kValues = 40;
        constexpr int kIndexes = 40;
        constexpr int kEntrySize = 24;
        const uint64_t keys = memory_.at(dict + kKeys);
        const uint64_t slots = memory_.at(keys + kWord);
        const uint64_t entries = keys + kIndexes +
                                 slots * (slots <= 0xff     ? 1
                                          : slots <= 0xffff ? 2
                                                            : 4);
        const uint64_t apart = memory_.at(dict + kValues);
        const uint64_t count = memory_.at(keys + kIndexes - kWord);
        for (uint64_t index = 0; index < count && left_ > 0; ++index) {
            visit(memory_.at(apart != 0 ? apart + index * kWord
                                        : entries + (index + 1) * kEntrySize - kWord),
                  depth);
        }
    }

private:
    void visit(uint64_t object, int depth) {
        constexpr int kDeepest = 8;
        constexpr int kTypeFlags = 168;
        constexpr int kTypeDict = 264;
        constexpr uint64_t kIsHeapType = 1 << 9;
        constexpr uint64_t kIsMetaclass = 1ULL << 31;
        if (--left_ <= 0 || object == 0 || depth == kDeepest) {
            return;
        }
        const std::string& type = type_of(object);
        if ((memory_.at(memory_.at(object + at_.type) + kTypeFlags) & kIsMetaclass) != 0) {
            if ((memory_.at(object + kTypeFlags) & kIsHeapType) != 0 &&
                owner_.classes_.insert(object).second) {
                visit_dict(memory_.at(object + kTypeDict), depth + 1);
            }
        } else if (type == "function") {
            visit_function(object, depth + 1);
        } else if (type == "cell" || type == "staticmethod" || type == "classmethod") {
            visit(memory_.at(object + 2 * kWord), depth + 1);
        } else if (type == "property") {
            for (const int accessor : {2, 3, 4}) {
                visit(memory_.at(object + accessor * kWord), depth + 1);
            }
        }
    }

    void visit_function(uint64_t function, int depth) {
        const uint64_t code_at = function + (at_.minor == 9 ? 16 : 48);
        const uint64_t name_at = function + (at_.minor == 9 ? 104 : 40);
        const uint64_t closure = memory_.at(function + (at_.minor == 9 ? 48 : 72));
        // The code around it knows better: a wrapper takes the name of what it wraps.
        const auto [holder, is_new] = owner_.holders_.try_emplace(memory_.at(code_at));
        if (is_new || memory_.at(holder->second.code_at) != holder->first) {
            holder->second = {code_at, name_at};
            visit_constants(holder->first, depth);
        }
        for_each_item(closure, [&](uint64_t item_at) { visit(memory_.at(item_at), depth); });
    }

    /// The compiler puts a nested function's name after its code, unless it has that name already.
    void visit_constants(uint64_t code, int depth) {
        constexpr int kDeepest = 16;
        std::unordered_map<uint64_t, uint64_t> names_at;  // By plain name, which is interned.
        for_each_item(memory_.at(code + kCodeConstants), [&](uint64_t item_at) {
            const uint64_t item = memory_.at(item_at);
            if (depth < kDeepest && type_of(item) == "code") {
                const auto name_at =
                    names_at.try_emplace(memory_.at(item + at_.name), item_at + kWord);
                owner_.holders_[item] = {item_at, name_at.first->second};
                visit_constants(item, depth + 1);
            }
        });
    }

    template <typename Visit>
    void for_each_item(uint64_t tuple, Visit visit_at) {
        const uint64_t count = tuple != 0 ? memory_.at(tuple + at_.size) : 0;
        for (uint64_t index = 0; index < count && --left_ > 0; ++index) {
            visit_at(tuple + at_.size + (index + 1) * kWord);
        }
    }

    const std::string& type_of(uint64_t object) {
        const auto [known, is_new] = types_.try_emplace(memory_.at(object + at_.type));
        return is_new ? known->second = type_name(at_, memory_, object) : known->second;
    }

    QualifiedNames& owner_;
    const Offsets& at_;
    FrozenMemory memory_;
    std::unordered_map<uint64_t, std::string> types_;
    int left_ = 100'000;  ///< Objects that it may still look at.
};

std::optional<std::string> QualifiedNames::known(uint64_t code, const std::string& name) {
    const auto holder = holders_.find(code);
    FrozenMemory memory(live_);
    if (holder == holders_.end() || memory.at(holder->second.code_at) != code) {
        return std::nullopt;
    }
    std::string qualified = read_string(at_, memory, memory.at(holder->second.name_at));
    return qualified == name || qualified.ends_with("." + name) ? std::optional(qualified)
                                                                : std::nullopt;
}

std::string QualifiedNames::find(uint64_t code, uint64_t globals, const std::string& name) {
    if (std::optional<std::string> qualified = known(code, name)) {
        return *qualified;
    }
    if (holders_.size() + classes_.size() + searched_.size() > kMostHolders) {
        holders_.clear();
        classes_.clear();
        searched_.clear();
    }
    const uint64_t size = FrozenMemory(live_).at(globals + kDictUsed);
    if (name != "<module>" && std::exchange(searched_[globals], size) != size) {
        Search(*this).visit_dict(globals, 0);
    }
    return known(code, name).value_or(name);
}

}  // namespace dcprof::runtime::python
