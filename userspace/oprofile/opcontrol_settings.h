// SPDX-License-Identifier: GPL-2.0-or-later
// What opcontrol remembers between calls, in $XDG_CONFIG_HOME/dcprof/opcontrol.
#pragma once

#include <string>
#include <vector>

namespace dcprof::oprofile {

struct OpcontrolSettings {
    std::string session_dir = "/var/lib/oprofile";
    bool call_graph = false;
    std::vector<std::string> events;

    static OpcontrolSettings load();
    void save() const;
    /// KEY=VALUE lines, as in the file.
    std::string text() const;

    bool operator==(const OpcontrolSettings&) const = default;
};

}  // namespace dcprof::oprofile
