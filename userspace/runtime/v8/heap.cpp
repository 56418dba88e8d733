// SPDX-License-Identifier: GPL-2.0-or-later
// Every read is followed by another look at the count, and dropped if a collection has begun.
#include "runtime/v8/heap.h"

namespace dcprof::runtime::v8 {

Heap::Code* Heap::Period::at(uint64_t address) {
    const auto code = codes.upper_bound(address);
    return code != codes.end() && code->second.found.begin <= address ? &code->second : nullptr;
}

void Heap::observe() {
    constexpr uint32_t kInFullCollection = 2;
    const Host& host = objects_.host();
    const Nanoseconds before = host.now();
    const auto number = host.read<uint32_t>(address_ + objects_.layout().full_collections);
    const auto state = host.read<uint32_t>(address_ + objects_.layout().gc_state);
    // Once a thread has ended, the next one's heap may be at the same place.
    is_gone_ = is_gone_ || (address_ != 0 && (!number || !state)) || !host.has_thread(tid_);
    if (is_gone_ || address_ == 0) {
        return;
    }
    observed_at_ = before;
    if (*number != current_.number) {
        previous_ = std::exchange(current_, {*number});
        objects_.forget_maps();
        sources_.forget_addresses();
        owners_.forget();
    }
    // The state is set before the number rises, and nothing moves until then.
    if (*state != kInFullCollection || current_.since != UINT64_MAX) {
        current_.since = std::min(current_.since, *number == 0 ? 0 : host.now());
        current_.until = before;
    }
}

std::optional<FoundCode> Heap::find(const Question& question) {
    constexpr uint64_t kFeedbackShared = 24;
    const std::array hints{objects_.field(question.function, objects_.layout().function_shared),
                           objects_.field(question.feedback, kFeedbackShared)};
    const auto find_code = question.is_bytecode ? find_bytecode : find_machine_code;
    return find_code(objects_, owners_, question.address, hints);
}

void Heap::bind(const Question& question) {
    if (find(question)) {
        address_ = objects_.heap_of(question.address);
        objects_.forget_maps();
        owners_.set_heap(address_);
        observe();
    }
}

const Heap::Code* Heap::read(const Question& question) {
    constexpr size_t kMostBytes = 8 * kMiB;
    const std::optional<FoundCode> found = find(question);
    if (!found || found->lacks_function() || objects_.heap_of(question.address) != address_) {
        observe();
        return nullptr;
    }
    const Code* earlier = previous_.at(question.address);
    const std::shared_ptr<const CodeMap> map = earlier != nullptr && earlier->found.is_same(*found)
                                                   ? earlier->map
                                                   : CodeMap::read(objects_, sources_, *found);
    const uint32_t number = current_.number;
    observe();
    if (!map || is_gone_ || number != current_.number) {
        return nullptr;
    }
    if ((current_.bytes += 2 * sizeof(Code) + map->bytes()) > kMostBytes) {
        current_.codes.clear();
        current_.bytes = 0;
    }
    return &(current_.codes[found->end] = {*found, map});
}

/// For a sample from before the current period was first seen.
const Heap::Code* Heap::recall(const Question& question) {
    Code* code = question.time >= previous_.since ? previous_.at(question.address) : nullptr;
    if (code == nullptr || question.time <= previous_.until) {
        return code;
    }
    if (current_.number != previous_.number + 1 || is_gone_) {
        return nullptr;
    }
    // A collection moves objects only to where none was.
    if (current_.since == UINT64_MAX) {
        return question.time < observed_at_ ? code : nullptr;
    }
    const uint32_t number = current_.number;
    const std::optional<FoundCode> now = find(question);
    const bool is_unrivalled = !now || now->is_same(code->found);
    observe();
    return is_unrivalled && !is_gone_ && number == current_.number ? code : nullptr;
}

Heap::Answer Heap::ask(const Question& question) {
    if (address_ == 0 && !is_gone_) {
        bind(question);
    } else if (question.time >= observed_at_ && !is_gone_) {
        observe();
    }
    const Code* code = nullptr;
    if (question.time >= current_.since) {
        code =
            !is_gone_ || question.time <= current_.until ? current_.at(question.address) : nullptr;
        code = code != nullptr || is_gone_ ? code : read(question);
    }
    // That may have shown a collection.
    if (code == nullptr && question.time < current_.since) {
        code = recall(question);
    }
    const bool is_foreign = code == nullptr && !question.is_bytecode && !is_gone_ &&
                            (address_ == 0 || objects_.heap_of(question.address) != address_);
    return {code, is_foreign};
}

}  // namespace dcprof::runtime::v8
