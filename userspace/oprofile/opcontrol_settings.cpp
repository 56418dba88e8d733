// SPDX-License-Identifier: GPL-2.0-or-later
// Reading and writing opcontrol's settings.
#include "oprofile/opcontrol_settings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace dcprof::oprofile {
namespace {

std::string settings_folder() {
    const std::string chosen = environment("XDG_CONFIG_HOME");
    return (chosen.empty() ? environment("HOME") + "/.config" : chosen) + "/dcprof";
}

std::string settings_path() {
    return settings_folder() + "/opcontrol";
}

}  // namespace

OpcontrolSettings OpcontrolSettings::load() {
    OpcontrolSettings settings;
    const std::string text = read_text_file(settings_path()).value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const size_t equals = line.find('=');
        const std::string_view key = trim(line.substr(0, equals));
        const std::string value(equals == std::string_view::npos ? ""
                                                                 : trim(line.substr(equals + 1)));
        if (key == "session-dir" && !value.empty()) {
            settings.session_dir = value;
        } else if (key == "callgraph" && (value == "yes" || value == "no")) {
            settings.call_graph = value == "yes";
        } else if (key == "event" && !value.empty()) {
            settings.events.push_back(value);
        } else if (!trim(line).empty() && !key.starts_with('#')) {
            fail("{}: '{}' is no setting; remove that line", settings_path(), line);
        }
    }
    return settings;
}

std::string OpcontrolSettings::text() const {
    std::string lines =
        fmt::format("session-dir={}\ncallgraph={}\n", session_dir, call_graph ? "yes" : "no");
    for (const std::string& event : events) {
        lines += "event=" + event + "\n";
    }
    return lines;
}

void OpcontrolSettings::save() const {
    const Fd file = make_folders(settings_folder(), S_IRWXU)
                        ? open_file(settings_path(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW,
                                    S_IRUSR | S_IWUSR)
                        : Fd();
    if (!file || !write_fully(file.get(), as_bytes(text()))) {
        fail("cannot write {}: {}", settings_path(), error_text(errno));
    }
}

}  // namespace dcprof::oprofile
