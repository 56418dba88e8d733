// SPDX-License-Identifier: GPL-2.0-or-later
// The options of `report` and opreport.
#include "cli/report_options.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "cli/results.h"
#include "cli/values.h"

namespace dcprof::cli {
namespace {

using analysis::Grouping;
using analysis::SortKey;
using report::Format;
using report::View;

template <typename Value>
using Choice = std::pair<std::string_view, Value>;

constexpr auto kSortKeys = std::to_array<Choice<SortKey>>({
    {"sample", SortKey::sample},
    {"image", SortKey::image},
    {"app-name", SortKey::application},
    {"symbol", SortKey::symbol},
    {"debug", SortKey::line},
    {"vma", SortKey::address},
});

constexpr auto kGroupKeys = std::to_array<Choice<bool Grouping::*>>({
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
});

constexpr std::string_view kLabelKey = "label:";

std::vector<std::string> names_in(const auto& choices) {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const auto& choice : choices) {
        names.emplace_back(choice.first);
    }
    return names;
}

auto chosen(const auto& choices, std::string_view name) {
    return std::ranges::find_if(choices, [&](const auto& one) { return one.first == name; })
        ->second;
}

bool has_word(const std::vector<std::string>& list, std::string_view word) {
    return std::ranges::find(list, word) != list.end();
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
    static constexpr auto kKeys = std::to_array<Choice<std::string_view>>({{"comm", "comm"},
                                                                           {"dso", "image"},
                                                                           {"sym", "symbol"},
                                                                           {"symbol", "symbol"},
                                                                           {"pid", "thread"},
                                                                           {"tid", "thread"},
                                                                           {"tgid", "process"},
                                                                           {"cpu", "cpu"},
                                                                           {"srcline", "line"},
                                                                           {"cgroup", "cgroup"}});
    const std::vector<std::string_view> words = split(list, ',');
    if (std::ranges::none_of(words, [](std::string_view word) {
            return word != "symbol" && has_word(names_in(kKeys), word);
        })) {
        return false;
    }
    for (const std::string_view word : words) {
        if (word != "overhead") {
            group_by.emplace_back(chosen(kKeys, parse_choice(std::string(word), names_in(kKeys))));
        }
    }
    return true;
}

}  // namespace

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

Format format_for(std::string_view option, const std::string& output_file) {
    const std::string file = lower_case(base_name(output_file));
    const size_t dot = file.rfind('.');
    const std::string name = !option.empty()            ? std::string(option)
                             : dot == std::string::npos ? ""
                                                        : file.substr(dot + 1);
    if (has_word({"html", "htm", "svg", "folded", "collapsed", "pprof", "callgrind"}, name) ||
        (option.empty() && (file.ends_with(".pb.gz") || file.ends_with("speedscope.json") ||
                            file.ends_with("firefox.json")))) {
        fail_usage("this command writes tables; for {}, use dcprof export", output_file);
    }
    return name == "json"  ? Format::json
           : name == "csv" ? Format::csv
           : name == "xml" ? Format::xml
                           : Format::text;
}

void tell_unless_shown(const std::vector<analysis::TrustLine>& lines,
                       const report::Request& request, Console& console) {
    if (request.format == Format::text ? !request.style.trust_in_header
                                       : request.format != Format::json) {
        for (const analysis::TrustLine& line : lines) {
            console.notice(line.text);
        }
    }
}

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
                if (const std::string_view word = trim(key);
                    word.starts_with(kLabelKey) && word != kLabelKey) {
                    group_by_.emplace_back(word);
                } else {
                    list_of(names_in(kGroupKeys), group_by_)(std::string(key));
                }
            }
            refuse_if(group_by_.empty(), "--group-by needs a list, such as process,symbol");
        },
        "A row for each " + join(names_in(kGroupKeys), ", ") + " or label:KEY");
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
            refuse_if(!word.starts_with(kLabelKey) || word == kLabelKey,
                      "name a label, as in --unlike label:host");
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
    options.value(
        "-t,--threshold,--percent-limit", "PERCENT",
        [this](const std::string& text) { threshold_ = parse_percent(text); },
        "Leave out smaller rows (0; in trees 0.5)");
    options.value(
        "-s,--sort", "LIST",
        [this](const std::string& list) {
            if (group_as_perf_sorts(list, group_by_)) {
                return;
            }
            std::vector<std::string> names;
            list_of(names_in(kSortKeys), names)(list);
            for (const std::string& name : names) {
                request_.sort.push_back(chosen(kSortKeys, name));
            }
        },
        "Sort by " + join(names_in(kSortKeys), ", ") + "; perf's keys choose the rows");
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
            by.*chosen(kGroupKeys, name) = true;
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

}  // namespace dcprof::cli
