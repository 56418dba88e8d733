// SPDX-License-Identifier: GPL-2.0-or-later
// Where OProfile's sessions lie.

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "cli/output_file.h"
#include "oprofile/programs.h"

namespace dcprof::oprofile {

void make_samples_folder(const std::string& session_dir) {
    for (const std::string& path : {session_dir + "/", session_dir + "/samples"}) {
        if (!cli::open_output_folder(path, S_IRWXU)) {
            fail("cannot make the folder {}: {}; choose another with --session-dir", path,
                 error_text(errno));
        }
    }
}

std::vector<std::string> session_files(std::string folder, const analysis::Patterns& sessions) {
    if (folder.empty()) {
        const bool is_legacy = !path_exists("oprofile_data") && path_exists("/var/lib/oprofile");
        folder = is_legacy ? "/var/lib/oprofile" : "oprofile_data";
    }
    std::vector<std::string> files;
    for (const std::string& name :
         sessions.include.empty() ? std::vector<std::string>{"current"} : sessions.include) {
        if (std::ranges::count(sessions.exclude, name) == 0) {
            files.push_back(name.starts_with('/') ? name : folder + "/samples/" + name);
            if (!path_exists(files.back())) {
                fail("cannot find the session {}: {}; record one with operf, or give --session-dir",
                     files.back(), error_text(errno));
            }
        }
    }
    if (files.empty()) {
        fail("session-exclude: leaves no session to read");
    }
    return files;
}

}  // namespace dcprof::oprofile
