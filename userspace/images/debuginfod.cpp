// SPDX-License-Identifier: GPL-2.0-or-later
// Downloads through libdebuginfod, with a time-out of its own: the library's is 90 s, is tried
// three times, and does not cover connecting.
#include "images/debuginfod.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <future>
#include <thread>

#include "base/shared_library.h"
#include "base/text.h"
#include "base/units.h"

// The library's header is not needed to build, as the library is not needed to run.
struct debuginfod_client;

namespace dcprof::images {
namespace {

constexpr uint64_t kDefaultTimeoutSeconds = 10;
constexpr uint64_t kLongestTimeoutSeconds = 86'400;

struct Library : SharedLibrary {
    using Find = int(debuginfod_client*, const unsigned char* id, int id_size, char** path);
    using Progress = int(debuginfod_client*, long done, long total);

    debuginfod_client* (*begin)() = bind<debuginfod_client*()>("debuginfod_begin");
    void (*end)(debuginfod_client*) = bind<void(debuginfod_client*)>("debuginfod_end");
    Find* find_debuginfo = bind<Find>("debuginfod_find_debuginfo");
    Find* find_executable = bind<Find>("debuginfod_find_executable");
    void (*set_progress)(debuginfod_client*, Progress*) =
        bind<void(debuginfod_client*, Progress*)>("debuginfod_set_progressfn");
    void (*set_data)(debuginfod_client*,
                     void*) = bind<void(debuginfod_client*, void*)>("debuginfod_set_user_data");
    void* (*data)(debuginfod_client*) = bind<void*(debuginfod_client*)>("debuginfod_get_user_data");
    const char* (*url)(debuginfod_client*) =
        bind<const char*(debuginfod_client*)>("debuginfod_get_url");
};

const Library& library() {
    static const Library loaded{SharedLibrary("libdebuginfod.so.1")};
    return loaded;
}

struct Transfer {
    Notices& notices;
    const std::string& label;
    Nanoseconds timeout;
    Nanoseconds last_progress = monotonic_now();
    long received = -1;
    std::promise<int> result;  ///< A descriptor, or a negative errno.
};

// Until a server has answered, `done` counts rounds of waiting, not bytes.
int on_progress(debuginfod_client* client, long done, long /*total*/) {
    auto& transfer = *static_cast<Transfer*>(library().data(client));
    if (library().url(client) != nullptr && done != transfer.received) {
        if (transfer.received < 0) {
            transfer.notices.notice(
                fmt::format("downloading from debuginfod for {}", transfer.label));
        }
        transfer.received = done;
        transfer.last_progress = monotonic_now();
    }
    if (monotonic_now() - transfer.last_progress > transfer.timeout) {
        // The library would take a cancelled query for "not found", and say so from its cache to
        // every program for ten minutes. So the query is left hanging, along with its thread.
        transfer.result.set_value(-ETIME);
        for (;;) {
            ::pause();
        }
    }
    return 0;
}

void query(debuginfod_client* client, Library::Find* find, const std::string& build_id,
           Transfer transfer) {
    library().set_data(client, &transfer);
    library().set_progress(client, on_progress);
    // A size of 0 says that the id is in hex.
    const int result =
        find(client, reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, nullptr);
    library().end(client);
    transfer.result.set_value(result);
}

Nanoseconds timeout() {
    const uint64_t seconds =
        parse_unsigned(environment("DEBUGINFOD_TIMEOUT")).value_or(kDefaultTimeoutSeconds);
    // As in the library, 0 stands for no limit.
    return (seconds == 0 ? kLongestTimeoutSeconds : std::min(seconds, kLongestTimeoutSeconds)) *
           kSecond;
}

}  // namespace

Fd Debuginfod::fetch(Kind kind, const std::string& build_id, const std::string& label) {
    const std::string urls = environment("DEBUGINFOD_URLS");
    const std::lock_guard lock(mutex_);
    if (trim(urls).empty() || build_id.empty() || given_up_) {
        return {};
    }
    debuginfod_client* client = library().is_complete() ? library().begin() : nullptr;
    if (client == nullptr) {
        given_up_ = true;
        notices_.warning(
            "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot be loaded; install it, and use "
            "a dcprof other than the portable file");
        return {};
    }
    Transfer transfer{notices_, label, timeout()};
    std::future<int> answer = transfer.result.get_future();
    const auto find =
        kind == Kind::debug_file ? library().find_debuginfo : library().find_executable;
    std::thread(query, client, find, build_id, std::move(transfer)).detach();
    const int result = answer.get();
    if (result == -ETIME || result == -ETIMEDOUT || result == -ECONNREFUSED ||
        result == -EHOSTUNREACH) {
        given_up_ = true;
        notices_.warning(fmt::format(
            "debuginfod ({}) does not answer, and is not asked again; check DEBUGINFOD_URLS, or "
            "raise DEBUGINFOD_TIMEOUT",
            urls));
    }
    return result < 0 ? Fd() : Fd(result);
}

}  // namespace dcprof::images
