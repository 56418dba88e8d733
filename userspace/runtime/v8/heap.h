// SPDX-License-Identifier: GPL-2.0-or-later
// Proves what code one thread had at an address at the time of a sample.
//
// Code, bytecode and functions are old objects, which only a full collection moves or frees. So
// what is read before the next one is what ran. For a sample that may lie on either side of a
// collection, what was read before it holds, unless something else has come to that address.
#pragma once

#include <map>

#include "runtime/v8/code.h"

namespace dcprof::runtime::v8 {

/// Node has a heap for each thread that runs JavaScript, for as long as the thread lives.
class Heap {
public:
    struct Code {
        FoundCode found;
        std::shared_ptr<const CodeMap> map;
    };

    struct Question {
        uint64_t address = 0;  ///< Of an instruction, or the pointer to bytecode.
        bool is_bytecode = false;
        Nanoseconds time = 0;
        /// What may be the JSFunction and the FeedbackVector. They may have moved since.
        uint64_t function = 0;
        uint64_t feedback = 0;
    };

    struct Answer {
        const Code* code = nullptr;  ///< It lasts until the next call. Null if it is not proven.
        bool is_foreign = false;     ///< The address is not in a page of V8's.
    };

    Heap(const Host& host, const Layout& layout, uint32_t tid)
        : tid_(tid), objects_(host, layout), sources_(objects_), owners_(objects_) {}
    Heap(const Heap&) = delete;
    Heap& operator=(const Heap&) = delete;

    Answer ask(const Question& question);
    /// Reads the count of collections.
    void observe();
    bool is_gone() const { return is_gone_; }

private:
    /// From the end of one full collection to the start of the next.
    struct Period {
        uint32_t number = 0;
        // The first and the last time at which it was seen.
        Nanoseconds since = UINT64_MAX;
        Nanoseconds until = 0;
        std::map<uint64_t, Code> codes;  ///< By their ends.
        size_t bytes = 0;

        Code* at(uint64_t address);
    };

    std::optional<FoundCode> find(const Question& question);
    void bind(const Question& question);
    const Code* read(const Question& question);
    const Code* recall(const Question& question);

    uint32_t tid_;
    Objects objects_;
    Sources sources_;
    Owners owners_;
    uint64_t address_ = 0;
    Period current_;
    Period previous_;
    Nanoseconds observed_at_ = 0;
    bool is_gone_ = false;
};

}  // namespace dcprof::runtime::v8
