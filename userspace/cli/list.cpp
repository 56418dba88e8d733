// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof list, and ophelp.
#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/output.h"
#include "base/quoting.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "pmu/listing.h"
#include "source/perf/abilities.h"
#include "source/perf/refusals.h"

namespace dcprof::cli {
namespace {

using pmu::ListedEvent;

struct ListOptions {
    std::string cpu_type;
    bool get_cpu_type = false;
    bool get_default_event = false;
    bool check = false;
    std::string unit_mask_of;
    std::string extra_mask_of;
    bool xml = false;
    std::vector<std::string> words;

    void declare(Options& options, const Dialect& dialect, Notices& notices) {
        const bool words_are_events = dialect.is_oprofile;
        options.help_names("-h,-?,--help,--usage");
        options.value("-c,--cpu-type", "TYPE", cpu_type, "List another CPU's events, such as skl");
        options.flag("-r,--get-cpu-type", get_cpu_type, "Print this CPU's type");
        options.flag("-d,--get-default-event", get_default_event, "Print the default event");
        options.flag("-e,--check-events", check,
                     "Check that the words are events, and number them");
        options.ignore("--callgraph", "DEPTH", "the kernel throttles a count that is too small",
                       notices);
        options.value("-u,--unit-mask", "EVENT", unit_mask_of, "Print its default unit mask");
        options.value("-E,--extra-mask", "EVENT", extra_mask_of,
                      "Print its bits beyond the number and the unit mask");
        options.flag("-X,--xml", xml, "List as XML");
        options.version_flag(dialect.program + ": ");
        options.words(
            words_are_events ? "EVENT" : "WORD...", words,
            words_are_events ? "Print this event's number" : "List only what has all these words");
    }
};

/// Without the rights to try, nothing is ruled out.
bool machine_has(const Event& event) {
    Event in_user_mode = event;
    in_user_mode.kernel = in_user_mode.hypervisor = false;
    const perf::Attr attr = perf::attr_of(in_user_mode);
    return perf::Descriptor(attr, {.tid = perf::Scope::kThisThread}) || errno == EACCES ||
           errno == EPERM;
}

std::vector<ListedEvent> events_to_list(const std::string& cpu_type) {
    if (!cpu_type.empty() && cpu_type != "timer") {
        return pmu::list_table(pmu::find_table(cpu_type));
    }
    const bool has_pmu = cpu_type.empty() && pmu::has_core_pmu();
    const std::vector<pmu::VendorTable> tables = pmu::vendor_tables();
    std::vector<ListedEvent> events = pmu::list_events();
    std::erase_if(events, [&](const ListedEvent& listed) {
        if (!listed.is_generic) {
            // libpfm4 knows the CPU even where a hypervisor hides its counters.
            return !has_pmu && std::any_of(tables.begin(), tables.end(), [&](const auto& table) {
                return table.name == listed.kind;
            });
        }
        const Event event = pmu::parse_events({listed.name}).front();
        return event.type != event_type::kSoftware && !(has_pmu && machine_has(event));
    });
    return events;
}

std::string cpu_type_name(const std::string& chosen) {
    if (!chosen.empty()) {
        return chosen == "timer" ? chosen : pmu::find_table(chosen).description;
    }
    if (!pmu::has_core_pmu()) {
        return "timer";
    }
    const std::vector<pmu::VendorTable> tables = pmu::vendor_tables();
    return !tables.empty() && tables.front().is_present && tables.front().is_core
               ? tables.front().description
               : "generic";
}

/// The vendor's event comes before a generic one of the same name: it has the hardware's number.
ListedEvent event_called(const std::string& name, const std::string& cpu_type) {
    std::vector<ListedEvent> events = events_to_list(cpu_type);
    std::stable_partition(events.begin(), events.end(),
                          [](const ListedEvent& event) { return !event.is_generic; });
    std::vector<std::string> names;
    for (ListedEvent& event : events) {
        if (lower_case(event.name) == lower_case(name) && (event.is_generic || event.code != 0)) {
            return event;
        }
        names.push_back(event.name);
    }
    if (!cpu_type.empty()) {
        fail_usage("CPU type {} has no event '{}'{}", cpu_type, name, suggestion(name, names));
    }
    return {.code = pmu::parse_events({name}, pmu::Purpose::counting).front().config};
}

void keep_matching(std::vector<ListedEvent>& events, const std::vector<std::string>& words) {
    std::vector<std::string> names;
    std::erase_if(events, [&](const ListedEvent& event) {
        names.push_back(event.name);
        std::string text = join({event.kind, event.name, event.alias, event.description}, " ");
        for (const pmu::UnitMask& mask : event.masks) {
            text += fmt::format(" {0}:{1} {0}.{1}", event.name, mask.name);
        }
        text = lower_case(text);
        return std::any_of(words.begin(), words.end(), [&](const std::string& word) {
            return text.find(lower_case(word)) == std::string::npos;
        });
    });
    if (events.empty()) {
        fail("no event here has '{}'{}", join(words, " "), suggestion(words.front(), names));
    }
}

/// The whole list leaves out masks and tracepoints, which run to thousands.
void write_event_list(const std::vector<ListedEvent>& events, bool in_full, Output& out) {
    std::string_view kind;
    size_t tracepoints = 0;
    for (const ListedEvent& event : events) {
        if (event.kind == "tracepoint" && !in_full) {
            tracepoints++;
            continue;
        }
        if (event.kind != kind) {
            out.print("{}{}:\n", kind.empty() ? "" : "\n", event.kind);
            kind = event.kind;
        }
        const std::string names =
            event.alias.empty() ? event.name : event.name + ", " + event.alias;
        out.print("  {}\n", trim(fmt::format("{:<34} {}", names, event.description)));
        for (const pmu::UnitMask& mask : in_full ? event.masks : std::vector<pmu::UnitMask>{}) {
            out.print("    :{:<31} {}{}\n", mask.name, mask.description,
                      mask.is_default ? " (default)" : "");
        }
    }
    if (tracepoints != 0) {
        out.print("\ntracepoint:\n  {} of them; see dcprof list tracepoint\n", tracepoints);
    }
}

void write_ophelp_list(const std::vector<ListedEvent>& events, const std::string& cpu,
                       Output& out) {
    out.print("oprofile: available events for CPU type \"{}\"\n\n", cpu);
    for (const ListedEvent& event : events) {
        out.print("{}: (counter: all)\n\t{}\n", event.name, event.description);
        if (!event.masks.empty()) {
            out.print("\tUnit masks (default {:#x})\n\t----------\n", event.default_mask());
        }
        for (const pmu::UnitMask& mask : event.masks) {
            out.print("\t{:#04x}: (name={}) {}\n", mask.value, mask.name, mask.description);
        }
    }
}

void write_event_xml(const std::vector<ListedEvent>& events, const std::string& cpu, Output& out) {
    out.print(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<help_events>\n"
        "<header title=\"{}\" schemaversion=\"2.0\"/>\n",
        xml_text(cpu));
    for (const ListedEvent& event : events) {
        out.print("<event event_name=\"{}\" group=\"{}\" desc=\"{}\">\n", xml_text(event.name),
                  xml_text(event.kind), xml_text(event.description));
        if (!event.masks.empty()) {
            out.print("<unit_masks default=\"{}\">\n", event.default_mask());
            for (const pmu::UnitMask& mask : event.masks) {
                out.print("<unit_mask name=\"{}\" mask=\"{}\" desc=\"{}\"/>\n", xml_text(mask.name),
                          mask.value, xml_text(mask.description));
            }
            out.write("</unit_masks>\n");
        }
        out.write("</event>\n");
    }
    out.write("</help_events>\n");
}

void check_event_words(const ListOptions& chosen, Output& out) {
    if (chosen.words.empty()) {
        fail_usage("--check-events needs events, such as CPU_CLK_UNHALTED:100000");
    }
    std::vector<std::string> numbers;
    for (const std::string& word : chosen.words) {
        if (!chosen.cpu_type.empty()) {
            event_called(word.substr(0, word.find(':')), chosen.cpu_type);
        }
        for (const Event& event :
             chosen.cpu_type.empty() ? pmu::parse_events({word}) : std::vector<Event>{}) {
            if (!event.per_socket && !machine_has(event)) {
                const int error = errno;
                fail("cannot use {}: {}", event.name,
                     source::live::explain_failure(event, {}, {}, error));
            }
        }
        numbers.push_back(std::to_string(numbers.size()));
    }
    out.print("{}\n", join(numbers, " "));
}

void answer_listing(const ListOptions& chosen, const Dialect& dialect, Output& out) {
    constexpr uint64_t kNumberAndMask = 0xffff;
    if (chosen.get_cpu_type) {
        out.print("{}\n", cpu_type_name(chosen.cpu_type));
    } else if (chosen.get_default_event) {
        out.write(cpu_type_name(chosen.cpu_type) == "timer" ? "TIMER:250000:0:1:1\n"
                                                            : "CPU_CLK_UNHALTED:100000:0:1:1\n");
    } else if (chosen.check) {
        check_event_words(chosen, out);
    } else if (!chosen.unit_mask_of.empty()) {
        out.print("{}\n", event_called(chosen.unit_mask_of, chosen.cpu_type).default_mask());
    } else if (!chosen.extra_mask_of.empty()) {
        out.print("{}\n",
                  pmu::parse_events({chosen.extra_mask_of}).front().config & ~kNumberAndMask);
    } else if (dialect.is_oprofile && !chosen.words.empty()) {
        for (const std::string& name : chosen.words) {
            out.print("{}\n", event_called(name, chosen.cpu_type).code);
        }
    } else {
        std::vector<ListedEvent> events = events_to_list(chosen.cpu_type);
        if (!chosen.words.empty()) {
            keep_matching(events, chosen.words);
        }
        if (chosen.xml) {
            write_event_xml(events, cpu_type_name(chosen.cpu_type), out);
        } else if (dialect.is_oprofile) {
            write_ophelp_list(events, cpu_type_name(chosen.cpu_type), out);
        } else {
            write_event_list(events, !chosen.words.empty(), out);
        }
    }
}

}  // namespace

int run_list(const Dialect& dialect, const Arguments& arguments, Console& console) {
    const std::string& program = dialect.program;
    Options options(program, "List the events that this machine can sample and count.",
                    fmt::format("  {0}\n  {0} {1}\n  {0} --check-events cycles:u r1a8", program,
                                dialect.is_oprofile ? "INST_RETIRED" : "cache miss"));
    ListOptions chosen;
    chosen.declare(options, dialect, console);
    options.parse(arguments);
    Results results("");
    answer_listing(chosen, dialect, results.output());
    results.output().flush();
    return 0;
}

}  // namespace dcprof::cli
