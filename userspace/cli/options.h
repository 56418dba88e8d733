// SPDX-License-Identifier: GPL-2.0-or-later
// A command's options. CLI11 does the parsing behind this, in one file, because it is slow to
// compile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace dcprof::cli {

/// The words after the command's name.
using Arguments = std::vector<std::string>;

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
    /// Values are separated by commas, and the option may be repeated.
    void list(const std::string& names, const std::string& placeholder,
              std::vector<std::string>& values, const std::string& help);
    /// One of `choices`, in any letter case.
    void choice(const std::string& names, const std::vector<std::string>& choices,
                std::string& value, const std::string& help);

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

    /// Returns false after printing the help or the version. Wrong usage is an Error.
    [[nodiscard]] bool parse(const Arguments& arguments);

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// "; did you mean X?", or nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace dcprof::cli
