// SPDX-License-Identifier: GPL-2.0-or-later
// A library that is loaded when it is first needed. Relocating the tables of libpfm4 and Capstone
// takes longer than all the rest of a start, and libdebuginfod brings thirty more libraries.
#pragma once

#include <dlfcn.h>

#include <string>

namespace dcprof {

/// It stays loaded. Derive from it, with a member for each function.
class SharedLibrary {
public:
    explicit SharedLibrary(const std::string& name)
        : handle_(::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {}

    /// Whether it was found, with all that was bound. If not, call none of that.
    bool is_complete() const { return handle_ != nullptr; }

protected:
    template <typename Function>
    Function* bind(const char* name) {
        void* address = is_complete() ? ::dlsym(handle_, name) : nullptr;
        handle_ = address != nullptr ? handle_ : nullptr;
        return reinterpret_cast<Function*>(address);
    }

private:
    void* handle_;
};

}  // namespace dcprof

/// The member for a function that the library's header declares.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a name.
#define DCPROF_BOUND(function) \
    decltype(&::function) function = bind<decltype(::function)>(#function)
// NOLINTEND(bugprone-macro-parentheses)
