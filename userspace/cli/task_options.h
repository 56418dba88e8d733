// SPDX-License-Identifier: GPL-2.0-or-later
// The options that choose running processes, threads or a user, for `record`, `top` and `count`.
#pragma once

#include "cli/options.h"
#include "model/target.h"

namespace dcprof::cli {

class TaskOptions {
public:
    /// As Options takes them. `count` has other letters than `record`.
    struct Names {
        std::string processes;
        std::string threads;
        std::string user;
    };

    void declare(Options& options, const Names& names);

    bool is_given() const { return chosen_.kind != Target::Kind::system; }
    /// The option that was given, such as "-p".
    const std::string& given_name() const { return given_name_; }
    /// As they were typed.
    const Target& chosen() const { return chosen_; }
    /// The whole system if none was given. A process or thread that is not running is an Error.
    Target target() const;

private:
    void choose(Target::Kind kind, const std::string& names);

    Target chosen_;
    std::string given_name_;
};

}  // namespace dcprof::cli
