// SPDX-License-Identifier: GPL-2.0-or-later
// A command's options. CLI11 does the parsing behind this, in one file, because it is slow to
// compile.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/notices.h"
#include "base/text.h"
#include "model/session.h"

namespace dcprof::cli {

/// The words after the command's name.
using Arguments = std::vector<std::string>;

/// "; did you mean X?", or nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

inline bool has_word(const std::vector<std::string>& list, std::string_view word) {
    return std::ranges::find(list, word) != list.end();
}

// The kinds of value that the options of several commands take. A wrong one is a usage error.

int parse_pid(const std::string& text);
/// As parse_count(), but a larger one is UINT32_MAX.
uint32_t parse_small_count(std::string_view text);
/// "service=web".
Label parse_label(const std::string& text);
/// The one of `choices` that `text` is, in any letter case.
std::string parse_choice(std::string_view text, const std::vector<std::string>& choices);

/// Words, each with what it stands for.
template <typename T>
struct Choices {
    Choices(std::initializer_list<std::pair<const char*, T>> given) {
        for (const auto& [name, value] : given) {
            names.emplace_back(name);
            values.push_back(value);
        }
    }

    T operator()(std::string_view text) const {
        return values[std::ranges::find(names, parse_choice(text, names)) - names.begin()];
    }

    std::vector<std::string> names;
    std::vector<T> values;
};

/// `names` are written "-o,--output". Variables must outlive parse().
class Options {
public:
    using Handler = std::function<void(const std::string& value)>;

    /// `command` is as the user types it, such as "dcprof record".
    Options(const std::string& command, const std::string& description,
            const std::string& examples);
    ~Options();

    void flag(const std::string& names, bool& is_set, const std::string& help);
    void value(const std::string& names, const std::string& placeholder, std::string& value,
               const std::string& help);
    /// Calls `handler` for each use of the option. An Error from it gets the option's name.
    void value(const std::string& names, const std::string& placeholder, Handler handler,
               const std::string& help);
    /// `parse` makes the variable's value of the text.
    void value(const std::string& names, const std::string& placeholder, auto& variable, auto parse,
               const std::string& help) {
        const auto set = [&variable, parse](const std::string& text) { variable = parse(text); };
        value(names, placeholder, set, help);
    }
    /// "5", "2.5%".
    void percent(const std::string& names, std::optional<double>& share, const std::string& help,
                 double most = 100);
    /// Each use of the option adds a value.
    void repeated(const std::string& names, const std::string& placeholder,
                  std::vector<std::string>& values, const std::string& help);
    /// Values are separated by commas, and the option may be repeated.
    void list(const std::string& names, const std::string& placeholder,
              std::vector<std::string>& values, const std::string& help);
    /// One of `choices`, in any letter case.
    void choice(const std::string& names, const std::vector<std::string>& choices,
                std::string& value, const std::string& help);
    template <typename T>
    void choice(const std::string& names, const Choices<T>& choices, T& variable,
                const std::string& help) {
        value(names, join(choices.names, "|"), variable, choices, help);
    }
    /// One of OProfile's that only gets a notice. Without a placeholder it is a flag.
    void ignore(const std::string& names, const std::string& placeholder, const std::string& why,
                Notices& notices);

    /// The words that are no options.
    void words(const std::string& placeholder, std::vector<std::string>& values,
               const std::string& help);
    /// A command to run: all from "--" or the first word that is no option.
    void command(std::vector<std::string>& values, const std::string& help);

    /// In place of "-h,--help". Call it before giving -h another meaning.
    void help_names(const std::string& names);

    /// Adds -v and --version, which print `prefix` and the release.
    void version_flag(const std::string& prefix);

    /// What to say of an option that this command lacks, and perf's has.
    void explain_absent(const std::string& names, const std::string& advice);

    /// The position of the first word from `index` on that is neither an option nor its value, or
    /// the count.
    /// Refuses an option that does not exist, which CLI11 would do without a suggestion.
    size_t next_word(const Arguments& arguments, size_t index) const;

    /// Wrong usage is an Error. So is the end of the command after the help or the version, with no
    /// message and status 0.
    void parse(const Arguments& arguments);

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// A handler for Options::value() that takes a list out of `choices`.
Options::Handler list_of(std::vector<std::string> choices, std::vector<std::string>& values);
Options::Handler duration_of_at_least(Nanoseconds least, Nanoseconds& duration);

/// Adds --duration, which is never 0 if it is given.
void add_duration_option(Options& options, Nanoseconds& duration);

}  // namespace dcprof::cli
