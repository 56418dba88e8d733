// SPDX-License-Identifier: GPL-2.0-or-later
// dcprof stack: prints the stack of each thread of a live process.
#include <map>

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "record/snapshot.h"
#include "runtime/language.h"
#include "unwind/unwinder.h"

namespace dcprof::cli {
namespace {

using process::StopResult;

class StackPrinter {
public:
    StackPrinter(const record::Snapshot& snapshot, bool with_lines, bool with_internals,
                 Output& out)
        : snapshot_(snapshot),
          with_lines_(with_lines),
          with_internals_(with_internals),
          out_(out) {}

    void print(const record::ThreadStack& thread) {
        out_.print("Thread {} ({}), {}:\n", thread.tid, printable(thread.status.name),
                   thread.status.state);
        size_t number = 0;
        for (const Frame& frame :
             with_internals_ ? thread.frames : without_machinery(thread.frames)) {
            if (const runtime::Function* function = function_of(frame)) {
                out_.print("#{:<3} {:18} {}\n", number++, "", printable(name(*function, frame)));
                continue;
            }
            for (const std::string& line : lines_of(frame)) {
                out_.print("#{:<3} 0x{:016x} {}\n", number++, frame.address, line);
            }
        }
        if (thread.frames.empty()) {
            out_.print("[no stack] {}\n", why_no_stack(thread.stop));
        } else if (is_truncated(thread.end)) {
            out_.print("[truncated] {}\n", describe(thread.end).explanation);
        }
    }

private:
    static std::string_view why_no_stack(StopResult result) {
        switch (result) {
        case StopResult::refused:
            return "another program traces this thread, or it has other credentials";
        case StopResult::would_not_stop:
            return "the thread is busy in the kernel, and did not stop";
        default:
            return "the thread has exited";
        }
    }

    const runtime::Function* function_of(const Frame& frame) const {
        return frame.kind() == runtime::kNamedCode ? snapshot_.runtimes->functions().of(frame)
                                                   : nullptr;
    }

    std::vector<Frame> without_machinery(const std::vector<Frame>& frames) const {
        std::vector<Frame> left;
        runtime::MachineryFilter filter;
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
            const runtime::Function* function = function_of(*frame);
            if (function != nullptr && !function->is_stub) {
                filter.enter(runtime::language_of(function->image), function->name);
            } else if (function != nullptr && filter.hides(function->image, function->name)) {
                continue;
            } else if (filter.is_in_program() && frame->kind() == CodeKind::file) {
                const images::Files::File& file = snapshot_.files->open(frame->file);
                const auto& image = file.found.image;
                const auto symbol =
                    image ? image->symbol_at(frame->offset() - frame->back_step()) : std::nullopt;
                if (filter.hides(base_name(file.record.path),
                                 symbol ? binary::demangle(symbol->name) : "")) {
                    continue;
                }
            }
            left.push_back(*frame);
        }
        std::ranges::reverse(left);
        return left;
    }

    std::string name(const runtime::Function& function, const Frame& frame) const {
        std::string text = fmt::format("{} in {}", function.name, function.image);
        if (with_lines_ && !function.file.empty()) {
            text += " at " + function.file;
            text += frame.offset() != 0 ? fmt::format(":{}", frame.offset()) : "";
        }
        return text;
    }

    /// Threads share most of their frames, so each is named once.
    const std::vector<std::string>& lines_of(const Frame& frame) {
        auto [known, is_new] = lines_.try_emplace(
            {frame.address, frame.is_return_address(), frame.file, frame.kind()});
        if (is_new) {
            known->second = name(frame);
            for (std::string& line : known->second) {
                line = printable(line);
            }
        }
        return known->second;
    }

    std::string name_generated(const Frame& frame) const {
        const symbols::JitMap::Answer answer =
            snapshot_.code->names().at(frame.address - frame.back_step(), snapshot_.time);
        if (!answer.symbol) {
            const Unnamed why =
                answer.is_ambiguous ? Unnamed::code_changed : Unnamed::anonymous_code;
            return fmt::format("[unknown: {}]", describe(why).explanation);
        }
        const Symbol& symbol = *answer.symbol;
        return fmt::format("{}+0x{:x} in [jit]", symbol.name, frame.address - symbol.start) +
               (with_lines_ && symbol.line != 0 ? fmt::format(" at {}:{}", symbol.file, symbol.line)
                                                : "");
    }

    /// A line for each inlined function, and one for the frame's own.
    std::vector<std::string> name(const Frame& frame) const {
        if (frame.kind() == CodeKind::unknown) {
            return {fmt::format("[unknown: {}]", describe(frame.why_unknown()).explanation)};
        }
        if (frame.kind() == CodeKind::anonymous) {
            return {name_generated(frame)};
        }
        const images::Files::File& file = snapshot_.files->open(frame.file);
        const std::string_view image_name = base_name(file.record.path);
        if (!file.found.image) {
            return {fmt::format("[unknown: {}] in {}", describe(file.found.problem).explanation,
                                image_name)};
        }

        images::Image& image = *file.found.image;
        const Offset offset =
            frame.offset() -
            (unwind::follows_no_call(image, frame.offset()) ? 0 : frame.back_step());
        const std::optional<Symbol> symbol = image.symbol_at(offset);
        const std::string function =
            symbol && !symbol->name.empty()
                ? fmt::format("{}+0x{:x} in {}", binary::demangle(symbol->name),
                              frame.offset() - symbol->start, image_name)
                : fmt::format("{}+0x{:x}", image_name, image.info().address_of(frame.offset()));

        std::vector<std::string> lines;
        const auto sources =
            with_lines_ ? image.source_at(offset) : std::vector<images::SourceFrame>();
        for (const images::SourceFrame& source : sources) {
            const bool inlined = &source != &sources.back();
            lines.push_back(inlined ? binary::demangle(source.function) + " (inlined)" : function);
            if (source.line != 0) {
                lines.back() += fmt::format(" at {}:{}", source.file, source.line);
            }
        }
        return lines.empty() ? std::vector{function} : lines;
    }

    const record::Snapshot& snapshot_;
    bool with_lines_;
    bool with_internals_;
    Output& out_;
    std::map<std::tuple<uint64_t, bool, FileKey, CodeKind>, std::vector<std::string>> lines_;
};

}  // namespace

int run_stack(const Dialect& dialect, const Arguments& arguments, Console& console) {
    std::vector<std::string> words;
    bool no_lines = false;
    bool internals = false;
    size_t max_frames = 65536;
    Options options(dialect.program, "Print the stack of each thread of a live process.",
                    "  dcprof stack 1234\n"
                    "  dcprof stack --no-lines --max-frames 10 \"$(pidof -s nginx)\"\n");
    options.flag("--no-lines", no_lines, "Leave out source lines and inlined functions");
    options.flag("--internals", internals,
                 "Show a runtime's own machinery among the program's frames");
    options.value("-n,--max-frames", "N", max_frames, parse_count,
                  "Walk at most N frames of each thread (default 65536)");
    options.words("PID", words, "The process, or any of its threads");
    options.parse(arguments);
    if (words.size() != 1) {
        fail_usage("stack takes one process id, as in: dcprof stack 1234");
    }
    const int pid = parse_pid(words.front());
    if (max_frames == 0) {
        fail_usage("--max-frames takes a number from 1 up");
    }

    images::ImageCache images({}, console);
    const record::Snapshot snapshot = record::take_snapshot(pid, images, max_frames, console);

    Results results("");
    Output& out = results.output();
    StackPrinter printer(snapshot, !no_lines, internals, out);
    bool incomplete = false;
    for (const record::ThreadStack& thread : snapshot.threads) {
        out.write(&thread == snapshot.threads.data() ? "" : "\n");
        printer.print(thread);
        incomplete = incomplete || thread.frames.empty();
    }
    out.flush();
    if (const std::string complaint = snapshot.code->names().complaint(); !complaint.empty()) {
        console.warning(complaint);
    }
    if (snapshot.exited && incomplete) {
        console.warning(fmt::format("process {} exited before all its stacks were read", pid));
    }
    return 0;
}

}  // namespace dcprof::cli
