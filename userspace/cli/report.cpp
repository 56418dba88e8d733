// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof report, and opreport.
#include <algorithm>
#include "analysis/function_search.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/selection.h"
#include "oprofile/programs.h"
#include "report/comparison.h"
#include "report/formats.h"

namespace dcprof::cli {
namespace {

using analysis::Grouping;
using analysis::SortKey;
using report::Format;
using report::View;

const Choices<SortKey> kSortKeys = {
    {"sample", SortKey::sample}, {"image", SortKey::image}, {"app-name", SortKey::application},
    {"symbol", SortKey::symbol}, {"debug", SortKey::line},  {"vma", SortKey::address},
};

const Choices<bool Grouping::*> kGroupKeys = {
    {"application", &Grouping::application},
    {"image", &Grouping::image},
    {"symbol", &Grouping::symbol},
    {"line", &Grouping::line},
    {"address", &Grouping::address},
    {"process", &Grouping::process},
    {"thread", &Grouping::thread},
    {"comm", &Grouping::thread_name},
    {"cgroup", &Grouping::cgroup},
    {"cpu", &Grouping::cpu},
    {"time", &Grouping::time},
};

constexpr std::string_view kLabelKey = "label:";

bool names_label(std::string_view word) {
    return word.starts_with(kLabelKey) && word != kLabelKey;
}

void refuse_if(bool is_wrong, std::string_view complaint) {
    if (is_wrong) {
        fail_usage("{}", complaint);
    }
}

fleet::Detail detail_for(const report::Request& request) {
    using enum fleet::Detail::Code;
    const Grouping& by = request.grouping;
    const bool has_calls = request.view == View::call_graph || request.is_tree() || request.totals;
    return {.code = has_calls                                                ? stacks
                    : by.line || by.address || by.inlined || request.details ? addresses
                    : by.symbol                                              ? functions
                                                                             : images,
            .labels = by.labels,
            .cgroups = by.cgroup};
}

/// In perf, --sort chooses the rows. Returns false if all the keys are OProfile's.
bool group_as_perf_sorts(const std::string& list, std::vector<std::string>& group_by) {
    const Choices<const char*> keys = {{"comm", "comm"},     {"dso", "image"},  {"sym", "symbol"},
                                       {"symbol", "symbol"}, {"pid", "thread"}, {"tid", "thread"},
                                       {"tgid", "process"},  {"cpu", "cpu"},    {"srcline", "line"},
                                       {"cgroup", "cgroup"}};
    const std::vector<std::string_view> words = split(list, ',');
    if (std::ranges::none_of(words, [&](std::string_view word) {
            return word != "symbol" && has_word(keys.names, word);
        })) {
        return false;
    }
    for (const std::string_view word : words) {
        if (word != "overhead") {
            group_by.emplace_back(keys(word));
        }
    }
    return true;
}

class ReportOptions {
public:
    ReportOptions(Options& options, const Dialect& dialect);

    /// After parsing. Refuses what does not go together, and prepares the selection.
    report::Request request(Selection& selection, Console& console);
    /// After reading: keeps apart what the recorder was asked to, unless it is to be merged.
    void follow_recording(const analysis::Profile& profile, report::Request& request) const;

    std::string output_file;
    bool no_pager = false;

    /// Whether an option has chosen rows, a call graph or a tree.
    bool has_view() const { return call_graph_ || top_down_ || bottom_up_ || !group_by_.empty(); }

private:
    void choose_view();
    void choose_format();
    void refuse_conflicts(const Selection& selection) const;

    bool is_opreport_;
    report::Request request_;
    std::string format_;
    std::vector<std::string> merge_;
    std::vector<std::string> separate_;
    std::vector<std::string> group_by_;
    std::optional<double> threshold_;
    Nanoseconds step_ = 0;
    bool symbols_ = false;
    bool call_graph_ = false;
    bool top_down_ = false;
    bool bottom_up_ = false;
    bool xml_ = false;
    bool no_header_ = false;
    bool innermost_ = false;
    bool stdio_ = false;
};

ReportOptions::ReportOptions(Options& options, const Dialect& dialect)
    : is_opreport_(dialect.is_oprofile) {
    options.flag("-l,--symbols", symbols_, "A row for each function");
    options.flag("-c,--callgraph,--call-graph", call_graph_,
                 "Each function with its callers and callees");
    options.flag("-d,--details", request_.details, "Below each function, its sampled addresses");
    options.flag("--children", request_.totals,
                 "Add each function's total, which has its callees' samples too");
    options.flag("--no-children", symbols_, "The same as -l");
    options.flag("--top-down", top_down_, "A tree from the entry points to their callees");
    options.flag("--bottom-up", bottom_up_, "A tree from each function to its callers");
    options.value(
        "--group-by", "LIST",
        [this](const std::string& list) {
            for (const std::string_view key : split(list, ',')) {
                const std::string_view word = trim(key);
                group_by_.push_back(names_label(word) ? std::string(word)
                                                      : parse_choice(word, kGroupKeys.names));
            }
            refuse_if(group_by_.empty(), "--group-by needs a list, such as process,symbol");
        },
        "A row for each " + join(kGroupKeys.names, ", ") + " or label:KEY");
    options.value(
        "--step", "DURATION",
        [this](const std::string& text) {
            step_ = parse_duration(text);
            refuse_if(step_ == 0 || step_ % kSecond != 0, "give whole seconds, such as 10s or 5m");
        },
        "The length of a row of --group-by time (1m)");
    options.value(
        "--unlike", "label:KEY",
        [this](const std::string& word) {
            refuse_if(!names_label(word), "name a label, as in --unlike label:host");
            request_.unlike = word.substr(kLabelKey.size());
        },
        "Which values of the label, such as hosts, spend their time unlike the rest");
    options.flag("--inline", innermost_, "With -l, give inlined functions rows of their own");
    options.value("--separate", "LIST",
                  list_of({"cpu", "thread", "tid", "process", "tgid"}, separate_),
                  "A column for each cpu, thread or process");
    options.value("-m,--merge", "LIST",
                  list_of({"cpu", "lib", "library", "tid", "tgid", "unitmask", "all"}, merge_),
                  "Add up over cpu, lib (a library's applications), tid, tgid, unitmask or all");
    options.percent("-t,--threshold,--percent-limit", threshold_,
                    "Leave out smaller rows (0; in trees 0.5)");
    options.value(
        "-s,--sort", "LIST",
        [this](const std::string& list) {
            if (!group_as_perf_sorts(list, group_by_)) {
                for (const std::string_view word : split(list, ',')) {
                    request_.sort.push_back(kSortKeys(trim(word)));
                }
            }
        },
        "Sort by " + join(kSortKeys.names, ", ") + "; perf's keys choose the rows");
    options.flag("-r,--reverse-sort", request_.reverse, "Reverse the order");
    options.flag("-g,--debug-info", request_.debug_info, "Show each function's file and line");
    options.flag("-w,--show-address", request_.show_address, "Show each function's address");
    options.flag("-a,--accumulated", request_.accumulated, "Show running totals");
    options.flag("-%,--global-percent", request_.global_percent,
                 "Give nested rows as shares of the whole profile");
    options.flag("-f,--long-filenames", request_.style.long_filenames, "Show whole paths");
    options.flag("-n,-q,--no-header,--quiet", no_header_, "Leave out the headings");
    options.choice("--format", {"text", "json", "csv", "xml"}, format_,
                   "The format (what the name after -o ends in, or text)");
    options.flag("-X,--xml", xml_, "The same as --format xml");
    options.value("-o,--output-file,--output", "FILE", output_file, "Write to this file");
    options.flag("--no-pager", no_pager, "Do not use a pager on a terminal");
    options.flag("--stdio", stdio_,
                 "As in perf: functions unless another view is asked for, and no pager");
    options.explain_absent("-S", "write -i");
    options.explain_absent("--tui", "run dcprof view");
}

void ReportOptions::choose_format() {
    refuse_if(xml_ && !format_.empty() && format_ != "xml", "--xml and --format disagree");
    request_.format = xml_ ? Format::xml : format_for(format_, output_file);
    request_.style.header = !no_header_;
    if (request_.format == Format::text && !is_opreport_) {
        request_.style.columns = terminal_columns(output_file);
    }
    no_pager = no_pager || stdio_;
    request_.style.trust_in_header = !no_header_ && !is_opreport_;
}

void ReportOptions::choose_view() {
    refuse_if(call_graph_ + top_down_ + bottom_up_ + (request_.details || !group_by_.empty()) > 1,
              "choose one of --callgraph, --top-down, --bottom-up, and --details or --group-by");
    if (!request_.unlike.empty()) {
        refuse_if(call_graph_ || top_down_ || bottom_up_ || request_.details || request_.totals ||
                      innermost_ || !group_by_.empty() || !separate_.empty(),
                  "--unlike is a view of its own; drop the other");
        group_by_ = {std::string(kLabelKey) + request_.unlike, "symbol"};
    }
    Grouping& by = request_.grouping;
    for (const std::string& name : group_by_) {
        if (name.starts_with(kLabelKey)) {
            by.labels.push_back(name.substr(kLabelKey.size()));
        } else {
            by.*kGroupKeys(name) = true;
        }
    }
    // In perf, --sort chooses the rows too.
    symbols_ =
        symbols_ || (!is_opreport_ && std::ranges::count(request_.sort, SortKey::symbol) > 0);
    symbols_ = symbols_ || request_.totals ||
               (group_by_.empty() && (stdio_ || request_.style.columns != 0));
    by.symbol = by.symbol || by.line || by.address || symbols_ || innermost_ || request_.details ||
                call_graph_ || top_down_ || bottom_up_ || request_.format == Format::xml;
    by.image = by.image || by.symbol;
    by.inlined = innermost_ || (by.line && request_.inline_frames);
    request_.show_address = request_.show_address || request_.details || by.address;
    request_.view = call_graph_                       ? View::call_graph
                    : top_down_                       ? View::top_down
                    : bottom_up_                      ? View::bottom_up
                    : by.symbol || !group_by_.empty() ? View::rows
                                                      : View::applications;
    constexpr double kTreeThreshold = 0.5;
    request_.threshold = threshold_.value_or(request_.is_tree() ? kTreeThreshold : 0);
}

void ReportOptions::refuse_conflicts(const Selection& selection) const {
    const report::Request& asked = request_;
    const bool is_sorted = !asked.sort.empty() || asked.reverse;
    for (const auto& [is_given, option] :
         {std::pair(asked.show_address, "--show-address"),
          {asked.debug_info, "--debug-info"},
          {asked.accumulated && asked.view == View::applications, "--accumulated"},
          {!selection.symbols.include.empty() && group_by_.empty(), "--include-symbols"},
          {!selection.symbols.exclude.empty() && group_by_.empty(), "--exclude-symbols"},
          {std::ranges::count(asked.sort, SortKey::address) > 0, "--sort vma"}}) {
        if (is_given && !asked.grouping.symbol) {
            const bool may_mean_calls = std::string_view(option) == "--debug-info";
            fail_usage("{} needs rows of functions; add -l{}", option,
                       may_mean_calls ? ", or write -c for a call graph" : "");
        }
    }
    refuse_if(asked.global_percent && asked.view == View::rows && !asked.details,
              "--global-percent changes nothing without nested rows; add -d or -c, or drop -l");
    refuse_if(
        (has_word(merge_, "lib") || has_word(merge_, "library")) && selection.exclude_dependent,
        "--merge lib has nothing to merge under --exclude-dependent; drop one of them");
    refuse_if(asked.totals && asked.view == View::rows &&
                  (asked.details || asked.accumulated || asked.format == Format::xml ||
                   selection.is_comparison() ||
                   std::ranges::any_of(
                       group_by_,
                       [](const std::string& key) { return key != "symbol" && key != "image"; })),
              "--children is for a plain list of functions; select with --comm, --pid or the like, "
              "and drop -d, -a, --xml, --group-by and braces");
    refuse_if(step_ != 0 && !asked.grouping.time, "--step needs --group-by time");
    refuse_if(innermost_ && selection.no_inline, "--inline and --no-inline disagree");
    refuse_if(asked.is_tree() && (is_sorted || asked.accumulated || asked.show_address),
              "a tree has its own order and columns; drop --sort, -r, -a and -w");
    refuse_if(asked.format == Format::xml && (asked.accumulated || asked.global_percent ||
                                              asked.is_tree() || !group_by_.empty()),
              "--xml does not go with --accumulated, --global-percent, --group-by or a tree; "
              "use --format json");
    if (selection.is_comparison()) {
        refuse_if(asked.view != View::rows || asked.details || asked.format == Format::xml ||
                      !group_by_.empty() || !separate_.empty() || innermost_,
                  "a comparison needs -l, and does not go with -c, -d, --xml, --group-by, "
                  "--separate, --inline or a tree");
    }
}

report::Request ReportOptions::request(Selection& selection, Console& console) {
    request_.inline_frames = !selection.no_inline;
    request_.style.every_image = selection.verbose;
    request_.merge_applications =
        has_word(merge_, "lib") || has_word(merge_, "library") || has_word(merge_, "all");
    choose_format();
    choose_view();
    refuse_conflicts(selection);
    if (request_.format == Format::xml && (!request_.sort.empty() || request_.reverse)) {
        console.warning("XML has its own order, so --sort and --reverse-sort are ignored");
    }
    request_.totals = request_.totals && request_.view == View::rows;
    // A caller has few samples of its own, so here the names choose blocks, rows or stacks.
    if (request_.view == View::call_graph || request_.totals) {
        request_.entries = std::exchange(selection.symbols, {});
    } else if (request_.is_tree() && selection.focus.empty()) {
        selection.focus = std::exchange(selection.symbols.include, {});
    }
    selection.symbols_may_be_inlined = request_.grouping.inlined;
    if (request_.grouping.time) {
        selection.settings.step = step_ != 0 ? step_ : 60 * kSecond;
    }
    selection.settings.by_cpu = has_word(separate_, "cpu") || request_.grouping.cpu;
    selection.settings.by_thread = !separate_.empty() || request_.grouping.thread ||
                                   request_.grouping.process || request_.format == Format::xml;
    selection.detail = detail_for(request_);
    selection.detail.threads =
        !separate_.empty() || request_.grouping.thread || request_.grouping.process;
    return request_;
}

void ReportOptions::follow_recording(const analysis::Profile& profile,
                                     report::Request& request) const {
    // Programs that read JSON and CSV get the same shape from every recording.
    const bool follows =
        (request.format == Format::text || request.format == Format::xml) && group_by_.empty();
    request.separation = separation_for(follows ? &profile : nullptr, separate_, merge_);
}

}  // namespace

int run_report(const Dialect& dialect, const Arguments& arguments, Console& console) {
    const std::string& name = dialect.program;
    Options options(name, "Show where the samples of a recording or a perf.data fell.",
                    fmt::format("  {0}                      by application and image\n"
                                "  {0} -l                   by function\n"
                                "  {0} -l --children        with the totals of their callees\n"
                                "  {0} -c -i parse          the callers and callees of parse\n"
                                "  {0} --top-down perf.data a tree of calls\n"
                                "  {0} --group-by line app  the hottest lines of app\n"
                                "  {0} -l --format json     for scripts\n",
                                name));
    ReportOptions asked(options, dialect);
    bool wall = false;
    bool locks = false;
    options.flag("--wall", wall, "Where each thread's time went, running and waiting");
    options.flag("--locks", locks, "Each lock that was waited for, by whom, and who released it");
    Selection selection(options, dialect);
    options.value(
        "-C", "LIST",
        [&](const std::string& cpus) { selection.tagged_words.push_back("cpu:" + cpus); },
        "The same as --cpu");
    selection.parse(arguments);
    report::Request request = asked.request(selection, console);
    const auto open_results = [&](bool has_kernel_code) {
        const bool shows_addresses = request.show_address || request.format == report::Format::xml;
        auto results = std::make_unique<Results>(
            asked.output_file, request.format == report::Format::text && !asked.no_pager,
            shows_addresses && has_kernel_code);
        request.style.colour = results->colour();
        return results;
    };

    if (wall || locks) {
        if (wall == locks || asked.has_view() ||
            (request.format != report::Format::text && request.format != report::Format::json)) {
            fail_usage(
                "--wall and --locks are views of their own, as text or JSON; for other views "
                "write --event wall or --event wake-up");
        }
        selection.settings.by_thread = selection.settings.wall_clock = wall;
        selection.detail = {.threads = wall};
        const auto profile = selection.read(console);
        if (const uint64_t lost = profile->catalog().lost(); lost != 0) {
            console.warning(fmt::format("{} samples were lost, so some time is missing", lost));
        }
        const auto results = open_results(false);
        (wall ? report::write_wall_clock : report::write_locks)(*profile, request,
                                                                results->output());
        results->output().flush();
        return 0;
    }
    if (selection.is_comparison()) {
        const auto before = selection.read_side(0, console);
        const auto after = selection.read_side(1, console);
        const bool by_application =
            !request.merge_applications &&
            (report::has_several_applications(*before) || report::has_several_applications(*after));
        const report::Compared compared(
            *before, *after, {.by_application = by_application, .shares = true}, request);
        tell_unless_shown(compared.trust_lines(), request, console);
        const auto results =
            open_results(report::has_kernel_code(*before) || report::has_kernel_code(*after));
        (request.format == report::Format::text
             ? report::write_differential
             : report::write_changes)(compared, results->output());
        results->output().flush();
        return 0;
    }

    const auto profile = selection.read(console);
    if (!request.unlike.empty()) {
        tell_unless_shown(trust_lines(*profile, assess(*profile), request.style), request, console);
        const auto results = open_results(false);
        write_outliers(*profile, request, results->output());
        results->output().flush();
        return 0;
    }
    asked.follow_recording(*profile, request);
    allow_any_scope(*profile, request.entries.include);
    const report::Contents contents = make_contents(*profile, request);
    if (const auto& names = request.entries.include;
        !names.empty() && !names_a_function(*profile, names)) {
        console.warning(no_such_function(*profile, names.front()));
    }
    tell_unless_shown(trust_lines(*profile, contents.trust, request.style), request, console);
    const auto results = open_results(report::has_kernel_code(*profile));
    using enum report::Format;
    const auto write = request.format == text   ? report::write_text
                       : request.format == json ? report::write_json
                       : request.format == csv  ? report::write_csv
                                                : oprofile::write_xml;
    write(contents, results->output());
    results->output().flush();
    return 0;
}

}  // namespace dcprof::cli
