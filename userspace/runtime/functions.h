// SPDX-License-Identifier: GPL-2.0-or-later
// The functions that the runtimes of one process have named, and the frames that refer to them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/frame.h"

namespace dcprof::runtime {

struct Function {
    /// The image that reports show, such as "[java]". It must be a literal.
    std::string_view image;
    /// Qualified, with no file, line or tier in it.
    std::string name;
    std::string file;
    uint32_t line = 0;  ///< Where it begins; 0 if not known.
    /// Generated code that belongs to no function of the program. Its image is of the kind
    /// `anonymous`, and that of all others `interpreted`, whether they were compiled or not.
    bool is_stub = false;

    auto operator<=>(const Function&) const = default;
};

/// No source makes frames of this kind. Their `file` is a FunctionId, and their offset a line.
constexpr CodeKind kNamedCode{0x80};

enum class FunctionId : uint64_t {};

/// `line` is 0 if it is not known. `address` is only shown.
inline Frame frame_in(FunctionId function, uint32_t line, uint64_t address = 0) {
    return {address, FileKey{static_cast<uint64_t>(function)}, DCPROF_PLACE(kNamedCode, 0, line)};
}

class Functions {
public:
    /// Longer names and paths are cut.
    static constexpr size_t kLongestText = 1024;

    /// Two of these that have different `serial`s give no id in common.
    explicit Functions(uint32_t serial = 0) : first_((uint64_t{serial} << 32) + 1) {}

    /// Equal functions get one id.
    FunctionId intern(Function function);

    /// For a frame of kNamedCode. Null if it was made before the last clear().
    const Function* of(const Frame& frame) const {
        const uint64_t index = index_of(frame);
        return index < by_index_.size() ? by_index_[index] : nullptr;
    }
    /// Counts from 0, for tables beside this one.
    uint64_t index_of(const Frame& frame) const {
        return static_cast<uint64_t>(frame.file) - first_;
    }

    /// Whether it has outgrown its limit. Its owner then clears it, and attaches the runtimes anew.
    bool is_full() const;
    void clear();

private:
    std::map<Function, FunctionId> ids_;
    std::vector<const Function*> by_index_;
    uint64_t first_;
    size_t bytes_ = 0;
};

}  // namespace dcprof::runtime
