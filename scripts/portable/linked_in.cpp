// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the calls that would load this machine's shared libraries, which a static program
// cannot do safely. The linker's --wrap sends those calls here.
#include <capstone/capstone.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pwd.h>

#include <cstdio>
#include <string_view>

namespace {

/// Knows only /etc/passwd: the other sources of users are shared libraries.
template <typename Matches>
passwd* find_local_user(Matches matches) {
    std::FILE* users = std::fopen("/etc/passwd", "re");
    if (users == nullptr) {
        return nullptr;
    }
    passwd* user = ::fgetpwent(users);
    while (user != nullptr && !matches(*user)) {
        user = ::fgetpwent(users);
    }
    std::fclose(users);
    return user;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
extern "C" {

/// Capstone and libpfm4 are linked in. Any other library is not found.
void* __wrap_dlopen(const char* name, int /*flags*/) {
    static char handle;
    const std::string_view library = name;
    return library.starts_with("libcapstone.") || library.starts_with("libpfm.") ? &handle
                                                                                 : nullptr;
}

#define DCPROF_LINKED_IN(function)                 \
    if (std::string_view(name) == #function) {     \
        return reinterpret_cast<void*>(&function); \
    }

void* __wrap_dlsym(void* /*handle*/, const char* name) {
    DCPROF_LINKED_IN(cs_close)
    DCPROF_LINKED_IN(cs_disasm)
    DCPROF_LINKED_IN(cs_free)
    DCPROF_LINKED_IN(cs_open)
    DCPROF_LINKED_IN(pfm_get_event_attr_info)
    DCPROF_LINKED_IN(pfm_get_event_info)
    DCPROF_LINKED_IN(pfm_get_event_next)
    DCPROF_LINKED_IN(pfm_get_os_event_encoding)
    DCPROF_LINKED_IN(pfm_get_pmu_info)
    DCPROF_LINKED_IN(pfm_initialize)
    DCPROF_LINKED_IN(pfm_strerror)
    return nullptr;
}

passwd* __wrap_getpwuid(uid_t uid) {
    return find_local_user([&](const passwd& user) { return user.pw_uid == uid; });
}

passwd* __wrap_getpwnam(const char* name) {
    return find_local_user(
        [&](const passwd& user) { return std::string_view(name) == user.pw_name; });
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
