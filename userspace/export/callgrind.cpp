// SPDX-License-Identifier: GPL-2.0-or-later
// Callgrind's format, for KCachegrind and callgrind_annotate: the cost of each instruction and of
// each call. A profile of samples knows no numbers of calls, so those are samples too.
#include <cctype>
#include <map>

#include "base/text.h"
#include "base/version.h"
#include "export/formats.h"
#include "export/kernel_addresses.h"
#include "export/numbering.h"

namespace dcprof::exports {
namespace {

using analysis::FunctionId;

/// The cost of a site's own instruction, or of its calls of one function.
struct CostKey {
    FunctionId function = analysis::kNoFunction;
    uint32_t site = 0;
    FunctionId callee = analysis::kNoFunction;

    auto operator<=>(const CostKey&) const = default;
};

struct Cost {
    uint64_t calls = 0;
    analysis::Cells cells;  ///< A column for each event.
};

/// A name is given in full once, and by its number from then on.
class NameTable {
public:
    std::string operator()(std::string_view name) {
        const uint32_t known = names_.size();
        const uint32_t number = names_(name.empty() ? "???" : printable(name));
        return number < known ? fmt::format("({})", number + 1)
                              : fmt::format("({}) {}", number + 1, names_[number]);
    }

private:
    Numbering<std::string> names_;
};

/// A reader takes a function's number to stand for its object and file too. Functions that have
/// the same name but not those therefore get numbers of their own.
class FunctionTable {
public:
    std::string operator()(FunctionId id, const analysis::Functions& functions,
                           std::string_view object, std::string_view file) {
        if (const auto known = numbers_.find(id); known != numbers_.end()) {
            return fmt::format("({})", known->second + 1);
        }
        std::string name = printable(functions.frame_name(id));
        const auto key = [&](std::string_view in_object, std::string_view in_file) {
            return fmt::format("{}\n{}\n{}", name, printable(in_object), printable(in_file));
        };
        // Two static functions, or those of two builds, may agree in all that KCachegrind goes by.
        // Inlined copies are meant to join their function.
        const uint32_t count =
            functions[id].inlined ? 1 : ++symbols_called_[key(base_name(object), base_name(file))];
        if (count > 1) {
            name += fmt::format(" #{}", count);
        }
        const uint32_t known = keys_.size();
        const uint32_t number = numbers_[id] = keys_(key(object, file));
        return number < known ? fmt::format("({})", number + 1)
                              : fmt::format("({}) {}", number + 1, name);
    }

private:
    Numbering<std::string> keys_;
    std::map<FunctionId, uint32_t> numbers_;
    std::map<std::string, uint32_t> symbols_called_;  ///< How many symbols have a key.
};

class CallgrindWriter {
public:
    CallgrindWriter(analysis::Profile& profile, const Settings& settings, Output& out)
        : profile_(profile), functions_(profile.functions()), settings_(settings), out_(out) {}

    void add_up();
    void write_header();
    void write_costs();

private:
    std::string columns(const analysis::Cells& cells) const;
    std::string position(ImageId image, Offset offset, uint32_t line) const;
    void write_names(std::string_view prefix, FunctionId function);

    analysis::Profile& profile_;
    analysis::Functions& functions_;
    const Settings& settings_;
    Output& out_;
    KernelAddresses addresses_{profile_.catalog(), settings_.disclosure.kernel_addresses};
    std::vector<Site> sites_;
    std::map<CostKey, Cost> costs_;
    std::map<FunctionId, analysis::Place> homes_;
    analysis::Cells total_;
    NameTable objects_;
    NameTable files_;
    FunctionTable names_;
};

void CallgrindWriter::add_up() {
    StackTree tree;
    StackPlanter planter(tree, profile_, {settings_.inline_frames, true}, [&](const Site& site) {
        sites_.push_back(site);
        homes_.try_emplace(site.place.function, site.place);
        return static_cast<uint32_t>(sites_.size() - 1);
    });
    std::vector<StackTree::Node> leaves;
    for (const analysis::Bucket& bucket : profile_.buckets()) {
        leaves.push_back(planter.plant(StackTree::kRoot, bucket.stack, bucket.end));
    }
    const auto function_of = [&](auto node) { return sites_[tree.frame(node)].place.function; };

    for (size_t column = 0; column < settings_.events.size(); ++column) {
        std::vector<analysis::Weight> totals(tree.size());
        for (size_t index = 0; index < leaves.size(); ++index) {
            const analysis::Bucket& bucket = profile_.buckets()[index];
            if (const auto leaf = leaves[index]; bucket.event == settings_.events[column]) {
                totals[leaf] += bucket.weight;
                costs_[{function_of(leaf), tree.frame(leaf)}].cells.add(column, bucket.weight);
            }
        }
        totals = tree.add_up(std::move(totals));
        total_.add(column, totals[StackTree::kRoot]);

        // Readers take a function's inclusive cost to be that of all the calls of it. So only the
        // outermost call of a recursive function has a cost.
        std::vector<uint32_t> times_on_path(functions_.size());
        const auto enter = [&](StackTree::Node node) {
            const StackTree::Node caller = tree.parent(node);
            const bool is_outermost = times_on_path[index_of(function_of(node))]++ == 0;
            if (caller != StackTree::kRoot && !totals[node].empty()) {
                Cost& cost = costs_[{function_of(caller), tree.frame(caller), function_of(node)}];
                cost.calls += totals[node].samples;
                cost.cells.add(column, is_outermost ? totals[node] : analysis::Weight{});
            }
        };
        tree.walk(enter,
                  [&](StackTree::Node node) { --times_on_path[index_of(function_of(node))]; });
    }
    for (auto& [function, home] : homes_) {
        if (const analysis::Place first = functions_.first_line(function); first.line != 0) {
            home = first;
        }
    }
}

std::string CallgrindWriter::columns(const analysis::Cells& cells) const {
    std::string text;
    for (size_t column = 0; column < settings_.events.size(); ++column) {
        text += fmt::format(" {}", settings_.count(cells[column]));
    }
    return text;
}

void CallgrindWriter::write_header() {
    out_.print("# callgrind format\nversion: 1\ncreator: dcprof {}\ncmd: {}\n", kVersion,
               printable(settings_.title));
    out_.print("desc: Recorded: {}\n", time_of(profile_));
    out_.write("positions: instr line\n");
    // The short name of an event is a letter followed by letters and digits.
    std::vector<std::string> short_names;
    for (const EventId id : settings_.events) {
        const std::string& name = profile_.catalog()[id].name;
        std::string word = name;
        std::erase_if(word, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; });
        if (word.empty() || word[0] <= '9' || std::ranges::count(short_names, word) > 0) {
            word = fmt::format("event{}", short_names.size() + 1);
        }
        out_.print("event: {} : {} ({})\n", word, printable(name),
                   settings_.measure == Measure::samples ? "samples" : "period");
        short_names.push_back(word);
    }
    out_.print("events: {}\nsummary:{}\n", join(short_names, " "), columns(total_));
}

std::string CallgrindWriter::position(ImageId image, Offset offset, uint32_t line) const {
    return fmt::format("{:#x} {}", addresses_.address(image, offset), line);
}

/// `prefix` is "c" for the function that is called.
void CallgrindWriter::write_names(std::string_view prefix, FunctionId function) {
    const std::string& object = profile_.catalog()[functions_[function].image].path;
    const std::string& file = functions_[homes_[function].file];
    out_.print("{}ob={}\n", prefix, objects_(object));
    out_.print("{}fl={}\n", prefix, files_(file));
    out_.print("{}fn={}\n", prefix, names_(function, functions_, object, file));
}

void CallgrindWriter::write_costs() {
    FunctionId function = analysis::kNoFunction;
    analysis::SourceFileId file = analysis::kNoSourceFile;
    for (const auto& [key, cost] : costs_) {
        if (key.function != function) {
            function = key.function;
            file = homes_[function].file;
            out_.write("\n");
            write_names("", function);
        }
        const Site& site = sites_[key.site];
        if (site.place.file != file && site.place.line != 0) {
            file = site.place.file;
            out_.print("fi={}\n", files_(functions_[file]));
        }
        if (key.callee != analysis::kNoFunction) {
            write_names("c", key.callee);
            const analysis::Function& callee = functions_[key.callee];
            // One without a symbol has no start.
            out_.print("calls={} {}\n", cost.calls,
                       callee.size == 0
                           ? fmt::format("0x0 {}", homes_[key.callee].line)
                           : position(callee.image, callee.start, homes_[key.callee].line));
        }
        const Location& location = profile_.catalog()[site.location];
        out_.print("{}{}\n", position(location.image, location.offset, site.place.line),
                   columns(cost.cells));
    }
    out_.print("\ntotals:{}\n", columns(total_));
}

}  // namespace

void write_callgrind(analysis::Profile& profile, const Settings& settings, Output& out) {
    CallgrindWriter writer(profile, settings, out);
    writer.add_up();
    writer.write_header();
    writer.write_costs();
}

}  // namespace dcprof::exports
