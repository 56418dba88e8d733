// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the recording back, as a report does.
#include "cli/first_answer.h"

#include <cstdlib>

#include "base/error.h"
#include "base/quoting.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/results.h"
#include "report/formats.h"

namespace dcprof::cli {

void show_first_answer(const std::string& path) {
    constexpr size_t kRows = 5;
    const report::Request request{.view = report::View::rows,
                                  .grouping = {.image = true, .symbol = true},
                                  .style = {.header = false,
                                            .colour = environment("NO_COLOR").empty(),
                                            .columns = terminal_columns("", STDERR_FILENO)}};
    if (request.style.columns == 0 || !is_input_file(path)) {
        return;
    }
    ::unsetenv("DEBUGINFOD_URLS");  // A glance waits for no server.
    Notices told_already;
    const auto images = std::make_shared<images::ImageCache>(images::SearchPaths{}, told_already);
    analysis::Profile profile(images, {.by_thread = false});
    try {
        profile.begin_input();
        read_input(list_inputs({path}, told_already, {}).front(), *images, profile.catalog(),
                   profile, told_already,
                   {.on_stream = [&](Nanoseconds began) { profile.begin_part(began); }});
        profile.finish();
        report::Contents contents = make_contents(profile, request);
        for (report::Section& section : contents.sections) {
            section.rows.resize(std::min(section.rows.size(), kRows));
        }
        Output out(STDERR_FILENO, "standard error");
        out.write("\n");
        write_text(contents, out);
        out.print("\nNext: dcprof view{}\n",
                  path == kDefaultRecording ? "" : " " + printable(shell_word(path)));
        out.flush();
    } catch (const Error&) {
        return;  // The recording is made, and a report will name the cause.
    }
}

}  // namespace dcprof::cli
