// SPDX-License-Identifier: GPL-2.0-or-later
// A report in the elements of opreport's XML: binaries, or processes and threads, then modules and
// symbols, which refer to tables at the end.
#include <algorithm>
#include <map>

#include "base/quoting.h"
#include "base/text.h"
#include "export/numbering.h"
#include "oprofile/programs.h"

namespace dcprof::oprofile {
namespace {

/// Without its arguments, which may hold secrets.
std::string_view program_of(const Session& session) {
    const std::vector<std::string>& words = session.command_line;
    const auto dashes = std::ranges::find(words, "--");
    return words.empty() ? "" : base_name(words.end() - dashes > 1 ? dashes[1] : words.front());
}

using analysis::Cells;
using analysis::FunctionId;
using analysis::ReportRow;

class XmlWriter {
public:
    XmlWriter(const report::Contents& contents, Output& out)
        : contents_(contents),
          request_(contents.request),
          catalog_(contents.profile.catalog()),
          functions_(contents.profile.functions()),
          section_(contents.sections.front()),
          out_(out) {
        for (const analysis::CallGraphEntry& entry : section_.graph) {
            graph_[entry.row.place.function] = &entry;
        }
    }

    void write() {
        write_head();
        for (const ReportRow& row : section_.applications) {
            if (row.owner) {
                write_process(row);
            } else {
                write_binary(row);
            }
        }
        write_tables();
        out_.write("</profile>\n");
    }

private:
    void write_head() {
        const Session& session = catalog_.first_session();
        const bool is_arm = session.architecture == Architecture::arm64 ||
                            session.architecture == Architecture::arm;
        out_.print(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<profile schemaversion=\"3.1\" "
            "title=\"{}\" cputype=\"{}\" processor=\"{}\" mhz=\"{}\"",
            xml_text(program_of(session)), is_arm ? "arm" : "x86", xml_text(session.cpu_model),
            session.cpu_mhz);
        if (request_.separation.cpu) {
            out_.print(" separatedcpus=\"{}\"", session.cpu_count);
        }
        out_.print(
            ">\n<options debuginfo=\"{}\" details=\"{}\" excludedependent=\"{}\"/>\n<setup>\n",
            request_.debug_info, request_.details, contents_.profile.filter().exclude_dependent);
        std::map<EventId, size_t> numbers;
        for (const analysis::Column& column : section_.columns) {
            const Event& event = catalog_[column.event];
            if (numbers.emplace(column.event, numbers.size()).second) {
                out_.print(
                    "<eventsetup id=\"{}\" eventname=\"{}\" unitmask=\"{}\" setupcount=\"{}\"/>\n",
                    numbers[column.event], xml_text(event.name), event.unit_mask,
                    report::count_of(contents_.profile, column.event));
            }
        }
        out_.write("</setup>\n");
        if (section_.columns.size() > 1) {
            out_.write("<classes>\n");
            for (const analysis::Column& column : section_.columns) {
                out_.print("<class name=\"c{}\"{} event=\"{}\"/>\n",
                           &column - section_.columns.data(),
                           column.cpu ? fmt::format(" cpu=\"{}\"", *column.cpu) : "",
                           numbers[column.event]);
            }
            out_.write("</classes>\n");
        }
    }

    void write_counts(const Cells& cells) {
        if (section_.columns.size() == 1) {
            out_.print("<count>{}</count>", cells[0].samples);
            return;
        }
        for (const Cells::Cell& cell : cells) {
            out_.print("<count class=\"c{}\">{}</count>", cell.column, cell.weight.samples);
        }
        if (cells.empty()) {
            out_.write("<count class=\"c0\">0</count>");
        }
    }

    void open(const std::string& tag, const Cells& cells) {
        out_.print("<{}>", tag);
        write_counts(cells);
        out_.write("\n");
    }

    std::string path_of(ImageId image) const { return xml_text(catalog_[image].path); }

    void write_process(const ReportRow& process) {
        open(fmt::format("process pid=\"{}\" name=\"{}\"", process.owner->pid,
                         xml_text(process.owner->process)),
             process.cells);
        for (const ReportRow& thread : process.children) {
            open(fmt::format("thread tid=\"{}\"",
                             request_.separation.thread ? thread.owner->tid : thread.owner->pid),
                 thread.cells);
            for (const ReportRow& image : thread.children) {
                write_module(image);
            }
            out_.write("</thread>\n");
        }
        out_.write("</process>\n");
    }

    void write_binary(const ReportRow& application) {
        const ImageId own =
            request_.merge_applications ? application.image : application.application;
        open(fmt::format("binary name=\"{}\"", path_of(own)), application.cells);
        for (const ReportRow& image : application.children) {
            if (image.image == own) {
                write_symbols(image);
            }
        }
        for (const ReportRow& image : application.children) {
            if (image.image != own) {
                write_module(image);
            }
        }
        out_.write("</binary>\n");
    }

    void write_module(const ReportRow& image) {
        open(fmt::format("module name=\"{}\"", path_of(image.image)), image.cells);
        write_symbols(image);
        out_.write("</module>\n");
    }

    void write_symbols(const ReportRow& image) {
        for (const ReportRow& symbol : image.children) {
            out_.print("<symbol idref=\"{}\"", ids_(symbol.place.function));
            if (request_.details) {
                std::vector<const ReportRow*>& details = details_[symbol.place.function];
                out_.print(" detaillo=\"{}\" detailhi=\"{}\"", details.size(),
                           details.size() + symbol.children.size() - 1);
                for (const ReportRow& detail : symbol.children) {
                    details.push_back(&detail);
                }
            }
            out_.write(">");
            write_counts(symbol.cells);
            if (const auto found = graph_.find(symbol.place.function); found != graph_.end()) {
                write_arcs("callers", found->second->callers, nullptr);
                write_arcs("callees", found->second->callees, &found->second->row);
            }
            out_.write("</symbol>\n");
        }
    }

    void write_arcs(std::string_view tag, const std::vector<analysis::Arc>& arcs,
                    const ReportRow* self) {
        const auto write_arc = [&](FunctionId function, const Cells& cells, bool is_self) {
            out_.print("<module name=\"{}\">", path_of(functions_[function].image));
            write_counts(cells);
            out_.print("<symbol idref=\"{}\"{}>", ids_(function), is_self ? " self=\"true\"" : "");
            write_counts(cells);
            out_.write("</symbol></module>\n");
        };
        out_.print("\n<{}>\n", tag);
        for (const analysis::Arc& arc : arcs) {
            write_arc(arc.function, arc.cells, false);
        }
        if (self != nullptr) {
            write_arc(self->place.function, self->cells, true);
        }
        out_.print("</{}>", tag);
    }

    std::string source_attributes(const analysis::Place& place) const {
        return place.line == 0 ? ""
                               : fmt::format(" file=\"{}\" line=\"{}\"",
                                             xml_text(functions_[place.file]), place.line);
    }

    void write_tables() {
        out_.write("<symboltable>\n");
        for (const FunctionId function : ids_.keys()) {
            const ReportRow row = function_row(contents_, function);
            out_.print(
                "<symboldata id=\"{}\" name=\"{}\"{} startingaddr=\"{:08x}\" codelength=\"{}\"/>\n",
                ids_(function), xml_text(functions_[function].name), source_attributes(row.place),
                row.address, functions_[function].size);
        }
        out_.write("</symboltable>\n");
        if (!request_.details) {
            return;
        }
        out_.write("<detailtable>\n");
        for (const FunctionId function : ids_.keys()) {
            const std::vector<const ReportRow*>& details = details_[function];
            const uint64_t start = row_of_function(contents_.profile, function).address;
            out_.print("<symboldetails id=\"{}\">\n", ids_(function));
            for (size_t id = 0; id < details.size(); ++id) {
                const ReportRow& detail = *details[id];
                out_.print("<detaildata id=\"{}\" vmaoffset=\"{:08x}\"{}>", id,
                           detail.address - start, source_attributes(detail.place));
                write_counts(detail.cells);
                out_.write("</detaildata>\n");
            }
            out_.write("</symboldetails>\n");
        }
        out_.write("</detailtable>\n");
    }

    const report::Contents& contents_;
    const report::Request& request_;
    const Catalog& catalog_;
    const analysis::Functions& functions_;
    const report::Section& section_;
    Output& out_;
    std::map<FunctionId, const analysis::CallGraphEntry*> graph_;
    exports::Numbering<FunctionId> ids_;
    /// Those of a symbol in all its modules; each has a range of them.
    std::map<FunctionId, std::vector<const ReportRow*>> details_;
};

}  // namespace

void write_xml(const report::Contents& contents, Output& out) {
    XmlWriter(contents, out).write();
}

}  // namespace dcprof::oprofile
