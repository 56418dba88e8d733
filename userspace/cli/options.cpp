// SPDX-License-Identifier: GPL-2.0-or-later
// A command's options, on top of CLI11.
#include "cli/options.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>

#include <charconv>
#include "base/error.h"
#include "base/text.h"
#include "base/version.h"

namespace dcprof::cli {
namespace {

/// CLI11's own layout changes between its releases, and manual pages and completion read this one.
std::string help_text(const CLI::App& app) {
    constexpr size_t kHelpColumn = 32;
    std::string words;
    std::string options;
    for (const CLI::Option* option : app.get_options()) {
        std::vector<std::string> names;
        for (const std::string& name : option->get_snames()) {
            names.push_back("-" + name);
        }
        for (const std::string& name : option->get_lnames()) {
            names.push_back("--" + name);
        }
        std::string line = "  " + (names.empty() ? "words" : join(names, ","));
        line += option->get_items_expected_max() > 0 ? " " + option->get_type_name() : "";
        line += line.size() < kHelpColumn ? std::string(kHelpColumn - line.size(), ' ')
                                          : "\n" + std::string(kHelpColumn, ' ');
        (names.empty() ? words : options) += line + option->get_description() + "\n";
    }
    return fmt::format("{}\nUsage: {} [OPTIONS]{}\nOptions:\n{}\n{}", app.get_description(),
                       app.get_name(), words.empty() ? "\n" : " [words]\n\nPositionals:\n" + words,
                       options, app.get_footer().empty() ? "" : app.get_footer() + "\n");
}

}  // namespace

struct Options::State {
    CLI::App app;
    std::vector<std::string>* words = nullptr;
    bool words_are_command = false;
    std::map<std::string, std::string> absent;
    std::string answer;  ///< The help or the version, if it was asked for.

    const CLI::Option& find(const std::string& name) const;
};

const CLI::Option& Options::State::find(const std::string& name) const {
    if (const CLI::Option* option = app.get_option_no_throw(name)) {
        return *option;
    }
    if (const auto advice = absent.find(name); advice != absent.end()) {
        fail_usage("unknown option {}; {}", name, advice->second);
    }
    std::vector<std::string> known;
    for (const CLI::Option* option : app.get_options()) {
        for (const std::string& long_name : option->get_lnames()) {
            known.push_back("--" + long_name);
        }
    }
    const std::string hint = suggestion(name, known);
    fail_usage("unknown option {}{}", name,
               hint.empty() ? "; see " + app.get_name() + " --help" : hint);
}

size_t Options::next_word(const Arguments& arguments, size_t index) const {
    const auto takes_value = [&](const std::string& name) {
        return state_->find(name).get_items_expected_max() > 0;
    };
    for (; index < arguments.size(); ++index) {
        const std::string& word = arguments[index];
        if (word.size() < 2 || word[0] != '-' || word == "--") {
            return index;
        }
        if (word[1] == '-') {
            const size_t equals = word.find('=');
            index += takes_value(word.substr(0, equals)) && equals == std::string::npos ? 1 : 0;
            continue;
        }
        for (size_t letter = 1; letter < word.size(); ++letter) {
            if (takes_value({'-', word[letter]})) {
                index += letter + 1 == word.size() ? 1 : 0;
                break;
            }
        }
    }
    return arguments.size();
}

Options::Options(const std::string& command, const std::string& description,
                 const std::string& examples)
    : state_(std::make_unique<State>()) {
    state_->app.name(command)->description(description);
    state_->app.footer(examples.empty() ? "" : "Examples:\n" + examples);
    help_names("-h,--help");
}

Options::~Options() = default;

void Options::help_names(const std::string& names) {
    state_->app.set_help_flag(names, "Print this help");
}

void Options::version_flag(const std::string& prefix) {
    const auto ask = [this, prefix] {
        state_->answer = fmt::format("{}dcprof {}\n", prefix, kVersion);
    };
    state_->app.add_flag_callback("-v,--version", ask, "Print the version");
}

void Options::flag(const std::string& names, bool& is_set, const std::string& help) {
    state_->app.add_flag_callback(
        names, [&is_set] { is_set = true; }, help);
}

void Options::value(const std::string& names, const std::string& placeholder, Handler handler,
                    const std::string& help) {
    const auto handle_each = [names, handler = std::move(handler)](const CLI::results_t& values) {
        try {
            for (const std::string& value : values) {
                handler(value);
            }
        } catch (const Error& error) {
            throw Error(fmt::format("{}: {}", split(names, ',').back(), error.what()),
                        error.exit_status());
        }
        return true;
    };
    state_->app.add_option(names, CLI::callback_t(handle_each), help)
        ->type_name(placeholder)
        ->take_all();
}

void Options::value(const std::string& names, const std::string& placeholder, std::string& value,
                    const std::string& help) {
    this->value(names, placeholder, value, std::identity(), help);
}

void Options::percent(const std::string& names, std::optional<double>& share,
                      const std::string& help, double most) {
    const auto parse = [most](const std::string& text) {
        std::string_view digits = trim(text);
        digits.remove_suffix(digits.ends_with('%') ? 1 : 0);
        double number = -1;
        const char* end = digits.data() + digits.size();
        if (std::from_chars(digits.data(), end, number).ptr != end ||
            !(number >= 0 && number <= most)) {
            fail_usage("'{}' is no percentage from 0 to {}", text, most);
        }
        return number;
    };
    value(names, "PERCENT", share, parse, help);
}

void Options::repeated(const std::string& names, const std::string& placeholder,
                       std::vector<std::string>& values, const std::string& help) {
    const auto append = [&values](const std::string& text) { values.push_back(text); };
    value(names, placeholder, append, help);
}

void Options::list(const std::string& names, const std::string& placeholder,
                   std::vector<std::string>& values, const std::string& help) {
    const auto append = [&values](const std::string& text) {
        for (const std::string_view part : split(text, ',')) {
            values.emplace_back(trim(part));
        }
    };
    value(names, placeholder, append, help);
}

void Options::choice(const std::string& names, const std::vector<std::string>& choices,
                     std::string& value, const std::string& help) {
    const auto choose = [choices, &value](const std::string& text) {
        value = parse_choice(text, choices);
    };
    this->value(names, join(choices, "|"), choose, help);
}

void Options::ignore(const std::string& names, const std::string& placeholder,
                     const std::string& why, Notices& notices) {
    const auto tell = [names, why, &notices](const auto&... /*value*/) {
        notices.notice(fmt::format("{} has no effect: {}", split(names, ',').back(), why));
    };
    if (placeholder.empty()) {
        state_->app.add_flag_callback(names, tell, "Has no effect");
    } else {
        value(names, placeholder, tell, "Has no effect");
    }
}

void Options::words(const std::string& placeholder, std::vector<std::string>& values,
                    const std::string& help) {
    // CLI11 only shows them in the help: it would take "[a,b]" for a list.
    state_->app.add_option("words", CLI::callback_t(), help)->type_name(placeholder);
    state_->words = &values;
}

void Options::command(std::vector<std::string>& values, const std::string& help) {
    words("-- COMMAND...", values, help);
    state_->words_are_command = true;
}

void Options::explain_absent(const std::string& names, const std::string& advice) {
    for (const std::string_view name : split(names, ',')) {
        state_->absent.emplace(name, advice);
    }
}

void Options::parse(const Arguments& arguments) {
    CLI::App& app = state_->app;
    Arguments options;
    Arguments words;
    for (size_t index = 0; index < arguments.size(); ++index) {
        for (const size_t end = next_word(arguments, index); index < end; ++index) {
            options.push_back(arguments[index]);
        }
        if (index == arguments.size()) {
            break;
        }
        if (arguments[index] == "--" || state_->words_are_command) {
            const size_t first = arguments[index] == "--" ? index + 1 : index;
            words.insert(words.end(), arguments.begin() + static_cast<ptrdiff_t>(first),
                         arguments.end());
            break;
        }
        words.push_back(arguments[index]);
    }
    if (state_->words != nullptr) {
        *state_->words = std::move(words);
    } else if (!words.empty()) {
        fail_usage("unexpected argument '{}'; see {} --help", words.front(), app.get_name());
    }

    try {
        app.parse(Arguments(options.rbegin(), options.rend()));
    } catch (const CLI::CallForHelp&) {
        state_->answer = help_text(app);
    } catch (const CLI::ParseError& error) {
        fail_usage("{}; see {} --help", error.what(), app.get_name());
    }
    if (!state_->answer.empty()) {
        fmt::print("{}", state_->answer);
        throw Error("", 0);
    }
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
    const std::vector<std::string> near = nearest_words(word, candidates);
    return near.empty() ? "" : fmt::format("; did you mean {}?", join(near, " or "));
}

}  // namespace dcprof::cli
