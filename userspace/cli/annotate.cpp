// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof annotate, and opannotate.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/results.h"
#include "cli/selection.h"
#include "report/listing.h"
#include "report/record.h"

namespace dcprof::cli {
namespace {

using analysis::Syntax;

constexpr uint32_t kUsualContext = 3;
constexpr double kUsualThreshold = 0.5;

bool is_same_file(int fd, const std::string& path) {
    struct stat one {};
    struct stat other {};
    return ::fstat(fd, &one) == 0 && ::stat(path.c_str(), &other) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

/// Makes the folders on the way, and follows no link below `folder`. Does not empty the file.
Fd create_below(const std::string& folder, const std::string& path) {
    const std::vector<std::string_view> names = split(path, '/');
    Fd here = open_output_folder(folder, 0777);
    for (size_t i = 0; here && i < names.size(); ++i) {
        const std::string name(names[i]);
        const bool is_file = i + 1 == names.size();
        if (!is_file && ::mkdirat(here.get(), name.c_str(), 0777) != 0 && errno != EEXIST) {
            return {};
        }
        const int flags = is_file ? O_WRONLY | O_CREAT | O_NONBLOCK : O_PATH | O_DIRECTORY;
        here = Fd(::openat(here.get(), name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, 0666));
    }
    return here;
}

class AnnotateCommand {
public:
    AnnotateCommand(const Dialect& dialect, Console& console)
        : dialect_(dialect),
          console_(console),
          options_(dialect.program, "Show the samples of each line of source or each instruction.",
                   fmt::format("  {0}                         the hottest lines, on a terminal\n"
                               "  {0} -s                      all the sampled source files\n"
                               "  {0} -s -n -C 3 -i parse     the hot lines of one function\n"
                               "  {0} -s -a -t 5              code and source of what is over 5%\n"
                               "  {0} -s -o annotated app     a copy of each of app's files\n",
                               dialect.program)) {}

    int run(const Arguments& arguments) {
        add_options();
        Selection selection(options_, dialect_);
        selection.parse(arguments);
        check_options();
        request_.inlined = !selection.no_inline;
        request_.style.every_image = selection.verbose;
        // A script has no instructions to show.
        selection.settings.internals = selection.settings.internals || request_.assembly;
        selection.words_may_be_symbols = true;
        selection.symbols_may_be_inlined = !dialect_.is_oprofile;
        const auto profile = selection.read(console_);
        if (format_ == "json") {
            write_json(*profile);
        } else {
            write_text(*profile);
        }
        return 0;
    }

private:
    void add_options() {
        options_.flag("-s,--source", request_.source, "Annotated source");
        options_.flag("-a,--assembly", request_.assembly, "Annotated disassembly; with -s, both");
        options_.percent(
            "-t,--threshold,--percent-limit", threshold_,
            "Leave out smaller files or, with -a, functions; on a terminal, lines (0.5)");
        options_.value("-C,--context", "LINES", request_.context, parse_small_count,
                       "Only so many lines or instructions around those with samples");
        options_.flag("-n,--line-numbers", request_.line_numbers, "Number the lines of source");
        options_.list("--include-file", "LIST", request_.files.include, "Only these source files");
        options_.list("--exclude-file", "LIST", request_.files.exclude, "Not these source files");
        options_.list("-d,--search-dirs", "DIRS", request_.search.search_folders,
                      "Look for source files here first");
        options_.list("-b,--base-dirs", "DIRS", request_.search.base_folders,
                      "Take these off their paths before that");
        options_.choice("--syntax", {{"att", Syntax::att}, {"intel", Syntax::intel}},
                        request_.syntax, "Of x86 code (att)");
        options_.list("--objdump-params", "WORDS", objdump_words_,
                      "Of objdump's options only -M intel and -M att have a meaning here");
        options_.value("-m,--merge", "LIST",
                       list_of({"cpu", "tid", "tgid", "unitmask", "all"}, merge_),
                       "Add up over cpu, tid, tgid, unitmask or all");
        options_.choice("--format", {"text", "json"}, format_, "The format (text)");
        options_.value("-o,--output-dir", "DIR", folder_,
                       "Write each source file below this folder");
        options_.flag("--no-pager,--stdio", no_pager_, "Do not use a pager on a terminal");
    }

    void check_options() {
        is_source_a_guess_ = !request_.source && !request_.assembly;
        if (is_source_a_guess_ && dialect_.is_oprofile) {
            fail_usage("give --source, --assembly or both");
        }
        request_.source = request_.source || is_source_a_guess_;
        if (!folder_.empty() && (request_.assembly || format_ == "json")) {
            fail_usage("--output-dir is for source files; redirect the output instead");
        }
        for (const char* ending : {".json", ".csv", ".xml", ".txt", ".html"}) {
            if (lower_case(folder_).ends_with(ending)) {
                fail_usage("-o names a folder for source files; for one file, redirect the output");
            }
        }
        for (const std::string& folder : request_.search.search_folders) {
            if (::access(folder.c_str(), F_OK) != 0) {
                console_.warning(
                    fmt::format("--search-dirs: there is no folder {0}; to select an image, write "
                                "lib-image:{0}",
                                folder));
            }
        }
        if (!request_.search.base_folders.empty() && request_.search.search_folders.empty()) {
            fail_usage("--base-dirs needs --search-dirs, where the files are now");
        }
        if (!objdump_words_.empty() && !request_.assembly) {
            fail_usage("--objdump-params needs --assembly");
        }
        if (request_.assembly && request_.line_numbers) {
            fail_usage("--line-numbers is for source alone; drop --assembly");
        }
        if (folder_.empty() && format_ != "json" && !dialect_.is_oprofile) {
            request_.style.columns = terminal_columns("");
        }
        if (request_.style.columns != 0 && is_source_a_guess_) {
            request_.context = request_.context.value_or(kUsualContext);
        }
        request_.threshold = threshold_.value_or(request_.shows_hot_parts() ? kUsualThreshold : 0);
        const std::string objdump_line = join(objdump_words_, " ");
        for (const std::string_view word : split(objdump_line, ' ')) {
            if (word.ends_with("intel") || word.ends_with("att")) {
                request_.syntax = word.ends_with("att") ? Syntax::att : Syntax::intel;
            } else if (word != "-M") {
                console_.warning(
                    fmt::format("objdump is not run, so --objdump-params {} is ignored", word));
            }
        }
    }

    void write_json(analysis::Profile& profile) {
        const analysis::Columns columns =
            make_columns(profile, separation_for(nullptr, {}, merge_));
        Results results("");
        Json json(results.output());
        json.object([&] {
            json.key("events").objects(columns, [&](const analysis::Column& column) {
                report::Listing(profile, {column}, request_, console_).add_fields(json);
            });
            // Last, since only now is it known which images lack lines.
            report::add_trust(json, profile, assess(profile, request_.source));
        });
        results.output().flush();
    }

    void write_text(analysis::Profile& profile) {
        const analysis::Columns columns =
            make_columns(profile, separation_for(&profile, {}, merge_));
        std::optional<report::Listing> listing(std::in_place, profile, columns, request_, console_);
        if (is_source_a_guess_ && folder_.empty() && request_.files.empty() &&
            !listing->has_source()) {
            console_.notice("no source was found, so this is the disassembly");
            request_.source = false;
            request_.assembly = true;
            listing.emplace(profile, columns, request_, console_);
        }
        const analysis::Trust trust = assess(profile, request_.source);
        if (!request_.assembly && listing->files().empty()) {
            for (const analysis::TrustLine& line : trust_lines(profile, trust, request_.style)) {
                console_.notice(line.text);
            }
            fail(
                "no sample is in a source file that is known and selected; build with -g, or use "
                "--assembly");
        }
        if (!folder_.empty()) {
            write_folder(profile, *listing, trust);
            return;
        }
        Results results("", !no_pager_);
        request_.style.colour = results.colour();
        listing->write_heading(trust, results.output());
        if (request_.assembly) {
            listing->write_assembly(results.output());
        } else if (request_.shows_hot_parts()) {
            listing->write_hot_lines(results.output());
        } else {
            for (const analysis::AnnotatedFile& file : listing->files()) {
                listing->write_total(file, results.output());
                listing->write_lines(file, results.output());
            }
        }
        results.output().flush();
    }

    void write_folder(const analysis::Profile& profile, report::Listing& listing,
                      const analysis::Trust& trust) const {
        for (const analysis::AnnotatedFile& file : listing.files()) {
            const std::string& source = listing.text_of(file.file).path;
            if (source.empty()) {
                continue;
            }
            // The path comes from debug information, so none of its ".." may lead out of the
            // folder.
            const std::string below =
                std::filesystem::path("/" + profile.functions()[file.file]).lexically_normal();
            const std::string path = folder_ + below;
            const Fd copy = create_below(folder_, below);
            if (copy && is_same_file(copy.get(), source)) {
                fail("{} is the source file itself; give another --output-dir", path);
            }
            if (!copy || ::ftruncate(copy.get(), 0) != 0) {
                fail("cannot write {}: {}", path, error_text(errno));
            }
            Output out(copy.get(), path);
            // The comments come last, so that each line keeps its number.
            listing.write_lines(file, out);
            listing.write_total(file, out);
            listing.write_heading(trust, out);
            out.flush();
        }
    }

    const Dialect& dialect_;
    Console& console_;
    Options options_;
    report::ListingRequest request_;
    std::vector<std::string> objdump_words_;
    std::vector<std::string> merge_;
    std::optional<double> threshold_;
    std::string format_;
    std::string folder_;
    bool no_pager_ = false;
    bool is_source_a_guess_ = false;
};

}  // namespace

int run_annotate(const Dialect& dialect, const Arguments& arguments, Console& console) {
    return AnnotateCommand(dialect, console).run(arguments);
}

}  // namespace dcprof::cli
