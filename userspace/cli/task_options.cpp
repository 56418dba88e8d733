// SPDX-License-Identifier: GPL-2.0-or-later
// Lists of ids, and user names.
#include "cli/task_options.h"

#include <pwd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "process/process_list.h"

namespace dcprof::cli {
namespace {

/// pgrep puts newlines between them, and pidof spaces.
void add_ids(std::string text, std::vector<int>& ids) {
    std::ranges::replace_if(
        text, [](unsigned char letter) { return std::isspace(letter) != 0; }, ',');
    const std::vector<std::string_view> words = split(text, ',');
    if (words.empty()) {
        fail_usage("the list of ids is empty; find them with ps or pgrep");
    }
    for (const std::string_view word : words) {
        ids.push_back(parse_pid(std::string(word)));
    }
}

uint32_t parse_user(const std::string& text) {
    const std::string name(trim(text));
    // A number is tried first, so that it needs no directory service.
    if (const auto number = parse_unsigned(name); number && *number < UINT32_MAX) {
        return static_cast<uint32_t>(*number);
    }
    const passwd* entry = ::getpwnam(name.c_str());
    if (entry == nullptr) {
        fail_usage("there is no user '{}'; give a name that getent passwd knows, or a number",
                   text);
    }
    return entry->pw_uid;
}

}  // namespace

void TaskOptions::declare(Options& options, const Names& names) {
    using Text = const std::string&;
    const auto ids_of = [this](Target::Kind kind, const std::string& option) {
        return [this, kind, option](Text text) {
            choose(kind, option);
            add_ids(text, chosen_.ids);
        };
    };
    options.value(names.processes, "PID,...", ids_of(Target::Kind::processes, names.processes),
                  "Running processes, with all their threads and descendants");
    options.value(names.threads, "TID,...", ids_of(Target::Kind::threads, names.threads),
                  "Running threads, and nothing that they start");
    options.value(
        names.user, "USER",
        [this, names](Text text) {
            if (chosen_.kind == Target::Kind::user) {
                fail_usage("give one user");
            }
            choose(Target::Kind::user, names.user);
            chosen_.uid = parse_user(text);
        },
        "All processes of a user");
}

void TaskOptions::choose(Target::Kind kind, const std::string& names) {
    if (is_given() && chosen_.kind != kind) {
        fail_usage("it and {} exclude each other; give one of them", given_name_);
    }
    chosen_.kind = kind;
    given_name_ = names.substr(0, names.find(','));
}

Target TaskOptions::target() const {
    Target result = chosen_;
    for (int& id : result.ids) {
        const int process = process::process_of(id);
        id = result.kind == Target::Kind::processes ? process : id;
    }
    std::ranges::sort(result.ids);
    result.ids.erase(std::unique(result.ids.begin(), result.ids.end()), result.ids.end());
    return result;
}

}  // namespace dcprof::cli
