// SPDX-License-Identifier: GPL-2.0-or-later
// What all reading commands share: the options and words that say which inputs to read, and which
// of their samples.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/columns.h"
#include "analysis/profile.h"
#include "analysis/specification.h"
#include "cli/commands.h"
#include "fleet/query.h"

namespace dcprof::cli {

/// The options that select samples. In a comparison each side may have its own.
struct SampleOptions {
    /// `now` is what "10m ago" counts from.
    void declare(Options& options, Nanoseconds now);
    /// After parsing: refuses what does not go together.
    void check() const;

    /// The options that a specification has a word for, as those words.
    std::vector<std::string> tagged_words;
    TimeRange wall_clock;
    analysis::Patterns symbols;
    std::vector<std::string> focus;
    bool exclude_dependent = false;
    bool idle = false;
};

class Selection : public SampleOptions {
public:
    /// Adds its options, after the command's own. It takes the letters p, R, x, i, e, D and V.
    Selection(Options& options, const Dialect& dialect);

    /// In place of Options::parse().
    void parse(const Arguments& arguments);
    /// Takes the first two words as if each stood in braces, unless there are braces already.
    void compare_first_two_words();

    /// Whether the words have the form "{ FIRST } { SECOND }".
    bool is_comparison() const { return sides_.size() == 2; }
    /// Whether an input is a URL.
    bool reads_store() const;
    /// It is an Error if there are samples and none is selected, or if this is a comparison.
    std::unique_ptr<analysis::Profile> read(Console& console);
    /// One side of a comparison: 0 or 1.
    std::unique_ptr<analysis::Profile> read_side(size_t side, Console& console);

    /// For the command to set before reading. Its filter is replaced.
    analysis::Profile::Settings settings;
    /// What a store must tell apart. Files always tell all.
    fleet::Detail detail;
    /// A word that is neither a file nor a sampled image names a function.
    bool words_may_be_symbols = false;
    bool symbols_may_be_inlined = false;
    /// Narrows what --time selects.
    TimeRange within;

    // Set by parse().
    bool no_inline = false;
    bool verbose = false;

private:
    Arguments take_options_in_braces(const Arguments& arguments,
                                     std::vector<Arguments>& taken) const;
    void add_options_of_side(size_t side, const Arguments& arguments);
    void add_name_options();
    std::vector<std::string> take_inputs(analysis::Specification& side, Console& console) const;
    void read_files(const std::vector<std::string>& inputs, analysis::Profile& profile,
                    Console& console);
    void place_untagged_words(const analysis::Specification& side, analysis::Profile& profile,
                              Console& console) const;

    Options& options_;
    bool reads_session_;
    std::vector<std::string> words_;
    size_t typed_words_ = 0;  ///< The others stand for options.
    std::vector<analysis::Specification> sides_;
    std::string session_folder_;
    std::vector<SampleOptions> options_of_sides_;  ///< If braces hold any.
    Nanoseconds now_ = wall_clock_now();
    images::SearchPaths paths_;
    std::shared_ptr<images::ImageCache> images_;
};

/// A sentence that names the nearest functions.
std::string no_such_function(const analysis::Profile& profile, const std::string& name);

/// The columns that `separate` asks for, and those that operf was asked for if `recorded` is
/// given; less what `merge` adds up.
analysis::Separation separation_for(const analysis::Profile* recorded,
                                    const std::vector<std::string>& separate,
                                    const std::vector<std::string>& merge);

}  // namespace dcprof::cli
