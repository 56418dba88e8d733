// SPDX-License-Identifier: GPL-2.0-or-later
// From a reading command's options and words to a profile.
#include "cli/selection.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/allocation.h"
#include "cli/input.h"
#include "cli/values.h"

namespace dcprof::cli {
namespace {

using analysis::Profile;
using analysis::Specification;

bool path_exists(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0;
}

std::string existing_path(const std::string& path) {
    if (!path_exists(path)) {
        fail("cannot find {}: {}", path, error_text(errno));
    }
    return path;
}

bool is_elf_file(const std::string& path) {
    std::array<std::byte, 4> magic{};
    const Fd file = open_regular_file(path);
    return file && read_fully(file.get(), magic) > 0 && as_text(magic) == "\177ELF";
}

/// Else the word names an image. A recording that is missing should be reported as that.
bool names_an_input(const std::string& word) {
    return path_exists(word) ? !is_elf_file(word)
                             : word == "-" || base_name(word).find(".data") != std::string::npos;
}

/// Images are recorded under their real paths, and typed as relative ones or through links.
void add_real_paths(std::vector<std::string>& patterns) {
    for (size_t index = patterns.size(); index-- > 0;) {
        std::array<char, PATH_MAX> real{};
        if (::realpath(patterns[index].c_str(), real.data()) != nullptr) {
            patterns.emplace_back(real.data());
        }
    }
}

bool names_an_image(const std::string& word, const Catalog& catalog) {
    std::vector<std::string> patterns{word};
    add_real_paths(patterns);
    return std::ranges::any_of(catalog.images(), [&](const ImageInfo& image) {
        return analysis::matches_image(patterns.front(), image) ||
               analysis::matches_image(patterns.back(), image);
    });
}

std::string no_such_image(const std::string& word, const Profile& profile) {
    const size_t colon = word.find(':');
    std::vector<std::string> known = analysis::specification_tags();
    for (const ImageInfo& image : profile.catalog().images()) {
        known.emplace_back(base_name(image.path));
    }
    return fmt::format(
        "'{}' is neither a recording nor a sampled image{}", word,
        suggestion(colon == std::string::npos ? word : word.substr(0, colon + 1), known));
}

void require_samples(const Profile& profile) {
    if (profile.events().empty() && profile.catalog().events().size() > 0) {
        std::vector<std::string> names;
        for (const Event& event : profile.catalog().events()) {
            names.push_back(event.period == 0
                                ? event.name
                                : fmt::format("{} (count {})", event.name, event.period));
        }
        fail("no event matches the selection; the input has {}", join(names, ", "));
    }
    if (profile.buckets().empty() && profile.recorded_samples() > 0) {
        fail("none of the {} samples matches the selection; leave it out to see what there is",
             profile.recorded_samples());
    }
}

}  // namespace

Selection::Selection(Options& options, bool as_oprofile)
    : options_(options), as_oprofile_(as_oprofile) {
    options.words("[FILE...] [SPEC...]", words_,
                  "Recordings, folders of them or perf.data files, which are merged; and words "
                  "such as an image's name, image-exclude:NAME, lib-image:NAME or session:NAME");
    add_sample_options();
    add_name_options();
    options.value("--session-dir", "DIR", session_folder_,
                  "Read OProfile's sessions, DIR/samples/current and others");
    options.value(
        "-V,--verbose", "all",
        [this](const std::string& list) {
            static constexpr std::array kTopics = {"all",   "debug", "bfd", "level1",
                                                   "sfile", "stats", "xml"};
            for (const std::string_view topic : split(list, ',')) {
                if (std::ranges::find(kTopics, topic) == kTopics.end()) {
                    fail_usage("'{}' is no topic; write --verbose all", topic);
                }
            }
            verbose = true;
        },
        "Name each input, and every image that lacks names or lines");
    if (as_oprofile) {
        options.help_names("-?,-h,--help,--usage");
        options.flag("-v,--version", version_wanted_, "Print the version");
    }
}

void Selection::add_sample_options() {
    const auto for_tag = [this](const char* names, const char* placeholder, const char* tag,
                                const char* help) {
        options_.value(
            names, placeholder,
            [this, tag](const std::string& value) { words_of_options_.push_back(tag + value); },
            help);
    };
    for_tag("--event", "LIST", "event:", "Only these events");
    for_tag("--pid", "LIST", "tgid:", "Only these processes");
    for_tag("--tid", "LIST", "tid:", "Only these threads");
    for_tag("--comm", "LIST", "comm:", "Only threads with these names");
    for_tag("--cpu", "LIST", "cpu:", "Only these CPUs");
    for_tag("--cgroup", "LIST", "cgroup:", "Only these cgroups and those below them");
    for_tag("--time", "FROM-TO", "time:", "Only this time after the start, such as 1s-2.5s");
    const auto moment = [](Nanoseconds& time) {
        return [&time](const std::string& text) { time = parse_moment(text, wall_clock_now()); };
    };
    options_.value("--since", "TIME", moment(wall_clock_.begin),
                   "Only from this time on: '2026-03-01 14:30', 14:30 or '10m ago'");
    options_.value("--until", "TIME", moment(wall_clock_.end), "Only before this time");
    const auto names = [](std::vector<std::string>& patterns) {
        return [&patterns](const std::string& list) {
            for (std::string& name : analysis::split_names(list)) {
                patterns.push_back(std::move(name));
            }
        };
    };
    options_.value("-i,--include-symbols", "LIST", names(symbols.include), "Only these functions");
    options_.value("-e,--exclude-symbols", "LIST", names(symbols.exclude), "Not these functions");
    options_.flag("-x,--exclude-dependent", exclude_dependent,
                  "Leave out an application's samples in libraries and the kernel");
}

void Selection::add_name_options() {
    options_.value(
        "-D,--demangle", "none|normal|smart",
        [this](const std::string& text) {
            using enum binary::Demangling;
            const std::string how = parse_choice(text, {"none", "normal", "smart"});
            settings.demangling = how == "none" ? none : how == "smart" ? smart : normal;
        },
        "How to show C++ and Rust names; smart shortens the standard library's");
    options_.flag("--no-inline", no_inline, "Leave inlined functions out of stacks");
    options_.list("-p,--image-path", "DIRS", paths_.image_folders,
                  "Also look here for binaries and debug files");
    options_.value(
        "-R,--root", "DIR", [this](const std::string& path) { paths_.root = existing_path(path); },
        "Look for them under this root of the file system");
    options_.value(
        "--vmlinux", "FILE",
        [this](const std::string& path) { paths_.vmlinux = existing_path(path); },
        "The kernel with its debug information");
}

bool Selection::parse(const Arguments& arguments) {
    if (!options_.parse(arguments)) {
        return false;
    }
    if (version_wanted_) {
        fmt::print("dcprof {}\n", kVersion);
        return false;
    }
    if (wall_clock_.begin >= wall_clock_.end) {
        fail_usage("--until must be later than --since");
    }
    words_.insert(words_.end(), words_of_options_.begin(), words_of_options_.end());
    sides_ = analysis::parse_specifications(words_);
    return true;
}

void Selection::compare_first_two_words() {
    if (is_comparison()) {
        return;
    }
    if (words_.size() < words_of_options_.size() + 2) {
        fail_usage("two profiles are needed, the earlier one first: dcprof diff BEFORE AFTER");
    }
    std::vector<std::string> words{"{", words_[0], "}", "{", words_[1], "}"};
    words.insert(words.end(), words_.begin() + 2, words_.end());
    sides_ = analysis::parse_specifications(words);
    for (size_t side = 0; side < sides_.size(); ++side) {
        if (std::ranges::count(sides_[side].untagged, words_[side]) > 0 && words_[side] != "-") {
            existing_path(words_[side]);
        }
    }
}

std::vector<std::string> Selection::session_files(const analysis::Patterns& sessions) const {
    std::string folder = session_folder_;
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

/// Takes them out of the untagged words.
std::vector<std::string> Selection::take_inputs(Specification& side, Console& console) const {
    std::vector<std::string> inputs = side.archives;
    std::erase_if(side.untagged, [&](const std::string& word) {
        const bool is_input = names_an_input(word);
        if (is_input) {
            inputs.push_back(word);
        }
        return is_input;
    });
    if (inputs.empty() ? as_oprofile_ || !session_folder_.empty() || !side.sessions.empty()
                       : side.archives.empty() && !side.sessions.empty()) {
        const std::vector<std::string> sessions = session_files(side.sessions);
        inputs.insert(inputs.end(), sessions.begin(), sessions.end());
    }
    if (!inputs.empty()) {
        return inputs;
    }
    if (path_exists(kDefaultRecording)) {
        return {kDefaultRecording};
    }
    for (const char* other : {"perf.data", "oprofile_data/samples/current"}) {
        if (path_exists(other)) {
            console.notice(fmt::format("there is no {}; reading {}", kDefaultRecording, other));
            return {other};
        }
    }
    const bool is_named = !side.untagged.empty() && !is_elf_file(side.untagged.front());
    return {is_named ? side.untagged.front() : kDefaultRecording};
}

void Selection::place_untagged_words(const Specification& side, Profile& profile,
                                     Console& console) const {
    analysis::Filter& filter = profile.filter();
    std::vector<std::string> unknown;
    for (const std::string& word : side.untagged) {
        if (names_an_image(word, profile.catalog())) {
            filter.images.include.push_back(word);
        } else if (words_may_be_symbols && !path_exists(word)) {
            filter.symbols.include.push_back(word);
        } else {
            unknown.push_back(no_such_image(word, profile));
        }
    }
    for (const std::string& complaint : unknown) {
        if (unknown.size() == side.untagged.size()) {
            fail("{}", complaint);
        }
        console.warning(complaint);
    }
    for (analysis::Patterns* patterns : {&filter.images, &filter.libraries}) {
        add_real_paths(patterns->include);
        add_real_paths(patterns->exclude);
    }
}

std::unique_ptr<Profile> Selection::read(Console& console) {
    if (is_comparison()) {
        fail_usage("this command cannot compare profiles; give the braces to dcprof diff");
    }
    return read_side(0, console);
}

std::unique_ptr<Profile> Selection::read_side(size_t side_number, Console& console) {
    Specification side = sides_.at(side_number);
    const std::vector<std::string> inputs = take_inputs(side, console);
    settings.filter = side.filter;
    settings.filter.symbols = symbols;
    settings.filter.exclude_dependent = exclude_dependent;
    settings.filter.wall_clock = wall_clock_;
    if (!images_) {
        put_heap_on_huge_pages();
        images_ = std::make_shared<binary::ImageCache>(paths_, console);
    }
    auto profile = std::make_unique<Profile>(images_, settings);
    for (const std::string& input : inputs) {
        if (verbose) {
            console.notice("reading " + input);
        }
        profile->begin_input();
        read_input(input, *images_, profile->catalog(), *profile, console,
                   {.since = wall_clock_.begin, .until = wall_clock_.end});
    }
    console.end_progress();
    place_untagged_words(side, *profile, console);
    profile->finish();
    if (wall_clock_ != analysis::TimeRange{} && profile->recorded_samples() == 0) {
        fail("nothing was recorded between --since and --until");
    }
    require_samples(*profile);
    return profile;
}

}  // namespace dcprof::cli
