// SPDX-License-Identifier: GPL-2.0-or-later
// What the readers of a recording know of the language that a runtime runs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

namespace dcprof::runtime {

/// What a native function is to the program.
enum class Role : uint8_t {
    foreign,    ///< It is not the runtime's.
    machinery,  ///< It carries out the program, whose function is charged for it.
    work,       ///< The runtime's, but worth a row, as is all that it calls: the collector.
};

struct Language {
    std::string_view image;  ///< Of its functions, such as "[python]".
    /// By the base name of its file, and its name, which is an offset if the file is stripped.
    Role (*role_of)(std::string_view file, std::string_view function) = nullptr;

    std::string_view name() const { return image.substr(1, image.size() - 2); }
};

/// A language's place here decides its colour.
std::span<const Language> languages();
/// Null if this release does not know it.
const Language* language_of(std::string_view image);

/// No function: it stands between the program's frames and those of a collector that has no names.
constexpr std::string_view kCollecting = "[garbage collection]";

/// Follows a stack from its root, and tells which native frames are only machinery.
class MachineryFilter {
public:
    /// For a frame of the program, or kCollecting.
    void enter(const Language* language, std::string_view function) {
        language_ = function != kCollecting ? language : nullptr;
    }

    /// Whether hides() can be true.
    bool is_in_program() const { return language_ != nullptr; }

    /// For any other frame.
    bool hides(std::string_view file, std::string_view function) {
        const Role role = is_in_program() ? language_->role_of(file, function) : Role::foreign;
        language_ = role != Role::work ? language_ : nullptr;
        return role == Role::machinery;
    }

private:
    const Language* language_ = nullptr;
};

inline bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

}  // namespace dcprof::runtime
