// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the calls that would load this machine's shared libraries, which a static program
// cannot do safely. The linker's --wrap sends those calls here.
#include <archive.h>
#include <archive_entry.h>
#include <capstone/capstone.h>
#include <curl/curl.h>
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

/// Capstone, libpfm4, libarchive and libcurl are linked in. Any other library is not found.
void* __wrap_dlopen(const char* name, int /*flags*/) {
    static char handle;
    const std::string_view library = name;
    return library.starts_with("libcapstone.") || library.starts_with("libpfm.") ||
                   library.starts_with("libarchive.") || library.starts_with("libcurl.")
               ? &handle
               : nullptr;
}

#define DCPROF_LINKED_IN(function)                 \
    if (std::string_view(name) == #function) {     \
        return reinterpret_cast<void*>(&function); \
    }

void* __wrap_dlsym(void* /*handle*/, const char* name) {
    DCPROF_LINKED_IN(archive_entry_filetype)
    DCPROF_LINKED_IN(archive_entry_free)
    DCPROF_LINKED_IN(archive_entry_new)
    DCPROF_LINKED_IN(archive_entry_pathname)
    DCPROF_LINKED_IN(archive_entry_set_mode)
    DCPROF_LINKED_IN(archive_entry_set_pathname)
    DCPROF_LINKED_IN(archive_entry_set_size)
    DCPROF_LINKED_IN(archive_entry_size)
    DCPROF_LINKED_IN(archive_free)
    DCPROF_LINKED_IN(archive_read_data_block)
    DCPROF_LINKED_IN(archive_read_new)
    DCPROF_LINKED_IN(archive_read_next_header)
    DCPROF_LINKED_IN(archive_read_open_memory)
    DCPROF_LINKED_IN(archive_read_support_filter_zstd)
    DCPROF_LINKED_IN(archive_read_support_format_raw)
    DCPROF_LINKED_IN(archive_read_support_format_tar)
    DCPROF_LINKED_IN(archive_write_close)
    DCPROF_LINKED_IN(archive_write_data)
    DCPROF_LINKED_IN(archive_write_finish_entry)
    DCPROF_LINKED_IN(archive_write_header)
    DCPROF_LINKED_IN(archive_write_new)
    DCPROF_LINKED_IN(archive_write_open)
    DCPROF_LINKED_IN(archive_write_set_bytes_per_block)
    DCPROF_LINKED_IN(archive_write_set_format_pax_restricted)
    DCPROF_LINKED_IN(cs_close)
    DCPROF_LINKED_IN(cs_disasm)
    DCPROF_LINKED_IN(cs_free)
    DCPROF_LINKED_IN(cs_open)
    DCPROF_LINKED_IN(curl_easy_cleanup)
    DCPROF_LINKED_IN(curl_easy_getinfo)
    DCPROF_LINKED_IN(curl_easy_init)
    DCPROF_LINKED_IN(curl_easy_perform)
    DCPROF_LINKED_IN(curl_easy_setopt)
    DCPROF_LINKED_IN(curl_easy_strerror)
    DCPROF_LINKED_IN(curl_mime_addpart)
    DCPROF_LINKED_IN(curl_mime_data)
    DCPROF_LINKED_IN(curl_mime_filename)
    DCPROF_LINKED_IN(curl_mime_free)
    DCPROF_LINKED_IN(curl_mime_init)
    DCPROF_LINKED_IN(curl_mime_name)
    DCPROF_LINKED_IN(curl_slist_append)
    DCPROF_LINKED_IN(curl_slist_free_all)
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
