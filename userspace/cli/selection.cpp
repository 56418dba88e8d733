// SPDX-License-Identifier: GPL-2.0-or-later
// From a reading command's options and words to a profile.
#include "cli/selection.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "analysis/function_search.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/input.h"
#include "oprofile/programs.h"

namespace dcprof::cli {
namespace {

using analysis::Profile;
using analysis::Specification;

/// The large tables are read at random, so with small pages a report spends a fifth of its time on
/// page faults and on misses of the TLB. This trades a few megabytes for that time.
void put_heap_on_huge_pages() {
    constexpr int kHugePage = 2 * kMiB;
    constexpr int kSize = 24 * kMiB;
    // `madvise` stays in force after the block is freed, if malloc took it from the heap and does
    // not give it back.
    ::mallopt(M_MMAP_THRESHOLD, kSize + 2 * kHugePage);
    ::mallopt(M_TRIM_THRESHOLD, 2 * kSize);
    if (void* memory = nullptr; ::posix_memalign(&memory, kHugePage, kSize) == 0) {
        ::madvise(memory, kSize, MADV_HUGEPAGE);
        std::free(memory);
    }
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
                             : word == "-" || fleet::is_url(word) ||
                                   base_name(word).find(".data") != std::string::npos;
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

/// perf's commands take an event after -e.
void refuse_event_as_symbol(const Profile& profile) {
    const Catalog& catalog = profile.catalog();
    for (const std::string& name : profile.filter().symbols.exclude) {
        const auto is_event = [&](const Event& event) {
            return analysis::matches_event(name, event);
        };
        if (name.find_first_of("*?[") == std::string::npos &&
            std::ranges::any_of(catalog.events(), is_event) &&
            std::ranges::count(catalog.symbols(), name, &Symbol::name) == 0) {
            fail_usage("-e leaves out functions, and {0} is an event; write --event {0}", name);
        }
    }
}

/// OProfile's --verbose takes some of these.
bool are_topics(const std::string& list) {
    return std::ranges::all_of(split(list, ','), [](std::string_view topic) {
        return has_word({"all", "debug", "bfd", "level1", "sfile", "stats", "xml"}, topic);
    });
}

Arguments give_verbose_a_topic(Arguments arguments) {
    for (auto word = arguments.begin(); word != arguments.end() && *word != "--"; ++word) {
        if ((*word == "--verbose" || *word == "-V") &&
            (word + 1 == arguments.end() || !are_topics(word[1]))) {
            *word = "--verbose=all";
        }
    }
    return arguments;
}

void explain_missing_function(const Profile& profile) {
    const analysis::Filter& filter = profile.filter();
    for (const std::vector<std::string>* names : {&filter.focus, &filter.symbols.include}) {
        if (!names->empty() && !names_a_function(profile, *names)) {
            fail("{}", no_such_function(profile, names->front()));
        }
    }
    if (!filter.symbols.include.empty() && filter.focus.empty()) {
        fail(
            "none of the {0} samples matches the selection; for those in the functions that {1} "
            "calls, write --focus {1}",
            profile.recorded_samples(), filter.symbols.include.front());
    }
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
    if (profile.buckets().empty() && profile.idle_samples() == 0 &&
        profile.recorded_samples() > 0) {
        explain_missing_function(profile);
        const analysis::Span all = profile.timeline().span();
        const bool is_dated = profile.filter().selects_times() && all.begin != 0;
        fail("none of the {} samples{} matches the selection; leave it out to see what there is",
             profile.recorded_samples(),
             is_dated
                 ? fmt::format(" from {} to {}", format_moment(all.begin), format_moment(all.end))
                 : "");
    }
}

}  // namespace

std::string no_such_function(const Profile& profile, const std::string& name) {
    const std::vector<std::string> near = nearest_functions(profile, name);
    return fmt::format("none of the {} samples matches the selection: no function is named {}{}",
                       profile.recorded_samples(), name,
                       !near.empty() ? "; did you mean " + join(near, " or ") + "?"
                       : profile.filter().focus.empty()
                           ? "; if it is inlined, write --focus " + name
                           : "");
}

Selection::Selection(Options& options, const Dialect& dialect)
    : options_(options), reads_session_(dialect.is_oprofile) {
    options.words("[FILE...] [SPEC...]", words_,
                  "Recordings, folders of them or perf.data files, which are merged, or the URL of "
                  "a store; and words "
                  "such as an image's name, image-exclude:NAME, lib-image:NAME or session:NAME");
    declare(options, now_);
    add_name_options();
    options.value("--session-dir", "DIR", session_folder_,
                  "Read OProfile's sessions, DIR/samples/current and others");
    options.value(
        "-V,--verbose", dialect.is_oprofile ? "all" : "[all]",
        [this](const std::string& list) {
            if (!are_topics(list)) {
                fail_usage("'{}' is no topic; write --verbose all", list);
            }
            verbose = true;
        },
        "The whole heading, each input, and every image that lacks names or lines");
    if (dialect.is_oprofile) {
        options.help_names("-?,-h,--help,--usage");
        options.version_flag("");
    }
}

void Selection::add_name_options() {
    using enum binary::Demangling;
    options_.choice("-D,--demangle", {{"none", none}, {"normal", normal}, {"smart", smart}},
                    settings.demangling,
                    "How to show C++ and Rust names; smart shortens the standard library's");
    options_.explain_absent("-k", "write --vmlinux");
    options_.explain_absent("--symfs", "write --root");
    options_.explain_absent("--stdio", "this is the default, and --no-pager turns off the pager");
    options_.flag("--no-inline", no_inline, "Leave inlined functions out of stacks");
    options_.flag(
        "--internals", settings.internals,
        "Show a runtime's own machinery, and do not charge it to the program's functions");
    options_.value(
        "-p,--image-path", "DIRS",
        [this](const std::string& list) {
            for (const std::string_view part : split(list, ',')) {
                const std::string& folder = paths_.image_folders.emplace_back(trim(part));
                if (parse_unsigned(folder) && !path_exists(folder)) {
                    fail_usage("there is no folder {0}; for a process, write --pid {0}", folder);
                }
            }
        },
        "Also look here for binaries and debug files");
    options_.value("-R,--root", "DIR", paths_.root, existing_path,
                   "Look for them under this root of the file system");
    options_.value("--vmlinux", "FILE", paths_.vmlinux, existing_path,
                   "The kernel with its debug information");
}

/// Returns the other arguments. `taken` gets a list for each pair of braces.
Arguments Selection::take_options_in_braces(const Arguments& arguments,
                                            std::vector<Arguments>& taken) const {
    Arguments rest;
    bool inside = false;
    for (auto at = arguments.begin(); at != arguments.end(); ++at) {
        const auto word = arguments.begin() + static_cast<ptrdiff_t>(options_.next_word(
                                                  arguments, at - arguments.begin()));
        Arguments& list = inside ? taken.back() : rest;
        list.insert(list.end(), std::exchange(at, word), word);
        if (word == arguments.end() || *word == "--") {
            rest.insert(rest.end(), word, arguments.end());
            break;
        }
        rest.push_back(*word);
        if (*word == "{" || *word == "{}") {
            taken.emplace_back();
        }
        inside = *word == "{" || (inside && *word != "}");
        if (*word == "}" && !taken.empty() && !taken.back().empty()) {
            rest.insert(rest.end() - 1, "cpu:all");  // Selects all; the braces are not empty.
        }
    }
    return rest;
}

void Selection::add_options_of_side(size_t side, const Arguments& arguments) {
    SampleOptions& own = options_of_sides_.emplace_back(*this);
    own.tagged_words.clear();
    Options options("dcprof", "", "");
    own.declare(options, now_);
    try {
        options.next_word(arguments, 0);
    } catch (const Error&) {
        fail_usage(
            "braces take only options that select samples; move the rest of '{}' out of them",
            join(arguments, " "));
    }
    options.parse(arguments);
    own.check();
    for (const std::string& word : own.tagged_words) {
        sides_[side].add(word);
    }
}

void Selection::parse(const Arguments& arguments) {
    std::vector<Arguments> in_braces;
    options_.parse(take_options_in_braces(
        reads_session_ ? arguments : give_verbose_a_topic(arguments), in_braces));
    check();
    for (const std::string& word : words_) {
        if (fleet::is_url(word)) {
            fleet::parse_address(word);  // Before any message can repeat a password.
        }
    }
    typed_words_ = words_.size();
    words_.insert(words_.end(), tagged_words.begin(), tagged_words.end());
    sides_ = analysis::parse_specifications(words_);
    for (size_t side = 0; side < in_braces.size() && is_comparison(); ++side) {
        add_options_of_side(side, in_braces[side]);
    }
}

void Selection::compare_first_two_words() {
    if (is_comparison()) {
        return;
    }
    if (typed_words_ < 2) {
        fail_usage("two profiles are needed, the earlier one first: dcprof diff BEFORE AFTER");
    }
    const Specification& all = sides_.front();
    if (std::ranges::count_if(all.untagged, names_an_input) + std::ssize(all.inputs) > 2) {
        fail_usage("more than two inputs need braces: {{ BEFORE... }} {{ AFTER... }}");
    }
    // In "INPUT label:version=1 label:version=2", the input is that of both sides.
    if (typed_words_ > 2 && names_an_input(words_[0]) && words_[1].starts_with("label:") &&
        words_[2].starts_with("label:")) {
        std::rotate(words_.begin(), words_.begin() + 1, words_.begin() + 3);
    }
    std::vector<std::string> words{"{", words_[0], "}", "{", words_[1], "}"};
    words.insert(words.end(), words_.begin() + 2, words_.end());
    sides_ = analysis::parse_specifications(words);
    for (size_t side = 0; side < sides_.size(); ++side) {
        if (std::ranges::count(sides_[side].untagged, words_[side]) > 0 && words_[side] != "-" &&
            !fleet::is_url(words_[side])) {
            existing_path(words_[side]);
        }
    }
}

/// Takes them out of the untagged words.
std::vector<std::string> Selection::take_inputs(Specification& side, Console& console) const {
    std::vector<std::string> inputs = side.archives;
    inputs.insert(inputs.end(), side.inputs.begin(), side.inputs.end());
    std::erase_if(side.untagged, [&](const std::string& word) {
        const bool is_input = names_an_input(word);
        if (is_input) {
            inputs.push_back(word);
        }
        return is_input;
    });
    if (inputs.empty() ? reads_session_ || !session_folder_.empty() || !side.sessions.empty()
                       : side.archives.empty() && !side.sessions.empty()) {
        const std::vector<std::string> sessions =
            oprofile::session_files(session_folder_, side.sessions);
        inputs.insert(inputs.end(), sessions.begin(), sessions.end());
    }
    if (!inputs.empty()) {
        return inputs;
    }
    if (path_exists(kDefaultRecording)) {
        return {kDefaultRecording};
    }
    for (const char* other : {"perf.data", oprofile::kUsualSession}) {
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

bool Selection::reads_store() const {
    return std::ranges::any_of(sides_, [](const Specification& side) {
        return std::ranges::any_of(side.untagged, fleet::is_url) ||
               std::ranges::any_of(side.inputs, fleet::is_url);
    });
}

void Selection::read_files(const std::vector<std::string>& inputs, Profile& profile,
                           Console& console) {
    // Elapsed time counts from the start, so that must be read.
    const TimeRange times =
        settings.filter.elapsed == TimeRange{} ? settings.filter.wall_clock : TimeRange{};
    TimeRange skipped{UINT64_MAX, 0};
    const store::ReadOptions reading{
        .times = times, .on_skipped = [&](TimeRange block) { skipped = skipped.joined(block); }};
    size_t input = 0;
    for (const InputFile& file : list_inputs(inputs, console, settings.filter)) {
        if (verbose) {
            console.notice("reading " + file.path);
        }
        if (std::exchange(input, file.input) != file.input) {
            profile.begin_input();
        }
        read_input(file, profile, console, reading);
    }
    console.end_progress();
    if (settings.filter.wall_clock != TimeRange{} && profile.recorded_samples() == 0) {
        fail("nothing was recorded between --since and --until{}",
             skipped.end == 0
                 ? ""
                 : fmt::format("; the input is from {} to {}", format_moment(skipped.begin),
                               format_moment(skipped.end)));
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
    settings.filter.elapsed = {std::max(side.filter.elapsed.begin, within.begin),
                               std::min(side.filter.elapsed.end, within.end)};
    const SampleOptions& chosen =
        options_of_sides_.empty() ? *this : options_of_sides_[side_number];
    settings.filter.symbols = chosen.symbols;
    settings.filter.symbols_may_be_inlined = symbols_may_be_inlined && !no_inline;
    settings.filter.focus = chosen.focus;
    settings.filter.focus_may_be_inlined = !no_inline;
    settings.filter.exclude_dependent = chosen.exclude_dependent;
    settings.filter.wall_clock = chosen.wall_clock;
    settings.filter.idle = chosen.idle;
    settings.flat = detail.code != fleet::Detail::Code::stacks;
    if (!images_) {
        put_heap_on_huge_pages();
        for (const std::string& folder : paths_.image_folders) {
            if (!path_exists(folder)) {
                console.warning(fmt::format("--image-path: there is no folder {}", folder));
            }
        }
        images_ = std::make_shared<images::ImageCache>(paths_, console);
    }
    auto profile = std::make_unique<Profile>(images_, settings);
    std::optional<fleet::Query> query;
    if (std::ranges::none_of(inputs, fleet::is_url)) {
        read_files(inputs, *profile, console);
    } else if (inputs.size() == 1) {
        query.emplace(fleet::parse_address(inputs.front()), detail, *profile, console);
    } else {
        fail_usage("a store is read by itself, since other inputs may have the same samples");
    }
    place_untagged_words(side, *profile, console);
    profile->finish();
    if (query) {
        query->divide();
    }
    refuse_event_as_symbol(*profile);
    require_samples(*profile);
    return profile;
}

analysis::Separation separation_for(const analysis::Profile* recorded,
                                    const std::vector<std::string>& separate,
                                    const std::vector<std::string>& merge) {
    const Session session = recorded != nullptr ? recorded->catalog().first_session() : Session{};
    const auto merges = [&](std::string_view word) {
        return has_word(merge, word) || has_word(merge, "all");
    };
    const bool threads =
        session.separates_threads || has_word(separate, "thread") || has_word(separate, "tid");
    const bool processes = threads || has_word(separate, "process") || has_word(separate, "tgid");
    return {.cpu = (session.separates_cpus || has_word(separate, "cpu")) && !merges("cpu"),
            .thread = threads && !merges("tid") && !merges("tgid"),
            .process = processes && !merges("tgid"),
            .unit_mask = !merges("unitmask")};
}

}  // namespace dcprof::cli
