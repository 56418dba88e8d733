// SPDX-License-Identifier: GPL-2.0-or-later
// kallsyms gives no sizes, and lists neither seccomp filters nor the gaps between allocations. So
// each kind of code has a rule of its own for where a function must have ended.
#include "symbols/loaded_code.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/text.h"

namespace dcprof::symbols {
namespace {

constexpr uint64_t kSmallestPage = 4 * kKiB;
constexpr uint64_t kLongestModuleFunction = 64 * kKiB;

bool is_generated(const KallsymsLine& line) {
    return line.owner == "[bpf]" || line.owner.starts_with("[__builtin__");
}

std::vector<KallsymsLine> sorted_code(std::string_view text, bool generated) {
    std::vector<KallsymsLine> lines;
    for (const std::string_view line : split(text, '\n')) {
        const KallsymsLine parsed = KallsymsLine::parse(line);
        if (parsed.is_code && parsed.address != 0 && is_generated(parsed) == generated) {
            lines.push_back(parsed);
        }
    }
    std::ranges::stable_sort(lines, {}, &KallsymsLine::address);
    return lines;
}

std::string module_folder(const std::string& name) {
    return "/sys/module/" + name.substr(1, name.size() - 2);
}

uint64_t address_in(std::string_view word) {
    return word.starts_with("0x") ? parse_unsigned(word.substr(2), 16).value_or(0) : 0;
}

// The size of each function of each BPF program, by address. It takes CAP_SYS_ADMIN.
std::unordered_map<uint64_t, uint64_t> bpf_function_sizes() {
    constexpr uint32_t kMostFunctions = 256;  // BPF_MAX_SUBPROGS
    std::unordered_map<uint64_t, uint64_t> sizes;
    for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
        const Fd program(bpf_prog_get_fd_by_id(id));
        std::array<uint64_t, kMostFunctions> starts{};
        std::array<uint32_t, kMostFunctions> lengths{};
        bpf_prog_info info{};
        info.nr_jited_ksyms = info.nr_jited_func_lens = kMostFunctions;
        info.jited_ksyms = reinterpret_cast<uintptr_t>(starts.data());
        info.jited_func_lens = reinterpret_cast<uintptr_t>(lengths.data());
        uint32_t size = sizeof info;
        if (program && bpf_obj_get_info_by_fd(program.get(), &info, &size) == 0) {
            for (size_t i = 0; i < kMostFunctions && starts.at(i) != 0; i++) {
                sizes[starts.at(i)] = lengths.at(i);
            }
        }
    }
    return sizes;
}

std::string module_lines(images::FileStore& store, const std::vector<LoadedModule>& modules,
                         std::string owned_lines) {
    constexpr const char* kEntry = "modules-1";
    if (modules.empty()) {
        return {};
    }
    binary::StreamHash hash;
    hash.add(as_bytes(store.boot_id()));
    for (const LoadedModule& module : modules) {
        hash.add(as_bytes(fmt::format("{} {} {} {}\n", module.name, module.start, module.instance,
                                      module.initialising)));
    }
    const std::string folder = fmt::format("{:016x}", hash.value());
    if (owned_lines.empty()) {
        if (const binary::Blob blob = store.load_blob(folder, kEntry)) {
            return std::string(as_text(blob.bytes));
        }
        owned_lines = Kallsyms::read(Kallsyms::kRunning).owned_lines;
    }
    if (!owned_lines.empty() && !store.boot_id().empty() && loaded_modules() == modules) {
        store.store_blob(folder, kEntry, as_bytes(owned_lines));
    }
    return owned_lines;
}

}  // namespace

ImageInfo LoadedModule::image() const {
    const std::string folder = module_folder(name);
    ImageInfo info{.kind = ImageKind::kernel_module,
                   .path = name,
                   .build_id = binary::build_id_in_notes(
                       as_bytes(read_text_file(folder + "/notes/.note.gnu.build-id").value_or(""))),
                   .problem = Unnamed::no_symbol};
    if (const uint64_t text = address_in(read_first_line(folder + "/sections/.text"))) {
        info.segments.push_back({text, size, 0});
    }
    return info;
}

// A line is: name, size, users, dependants, state, address.
std::vector<LoadedModule> loaded_modules() {
    const std::string text = read_text_file("/proc/modules").value_or("");
    std::vector<LoadedModule> modules;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> words = split(line, ' ');
        if (words.size() >= 6) {
            const std::string name = fmt::format("[{}]", words[0]);
            struct stat folder {};
            ::stat(module_folder(name).c_str(), &folder);
            modules.push_back({name, address_in(words[5]), parse_unsigned(words[1]).value_or(0),
                               folder.st_ino, words[4] == "Loading"});
        }
    }
    return modules;
}

// A module's last function may reach into the next page. If it does not, that is a guard page.
FunctionsByModule module_functions(images::FileStore& store,
                                   const std::vector<LoadedModule>& modules,
                                   std::string owned_lines) {
    const std::string text = module_lines(store, modules, std::move(owned_lines));
    const std::vector<KallsymsLine> code = sorted_code(text, false);
    FunctionsByModule functions;
    for (size_t i = 0; i < code.size(); i++) {
        const KallsymsLine& line = code[i];
        uint64_t size = 2 * kSmallestPage - line.address % kSmallestPage;
        if (i + 1 < code.size()) {
            const uint64_t gap = code[i + 1].address - line.address;
            const bool adjoins = code[i + 1].owner == line.owner && gap <= kLongestModuleFunction;
            size = adjoins ? gap : std::min(gap, size);
        }
        if (size > 0) {
            functions[std::string(line.owner)].push_back(
                {std::string(line.name), line.address, size});
        }
    }
    return functions;
}

std::vector<Symbol> generated_kernel_code() {
    const std::string text = Kallsyms::read(Kallsyms::kRunning).owned_lines;
    const std::vector<KallsymsLine> code = sorted_code(text, true);
    const std::unordered_map<uint64_t, uint64_t> sizes = bpf_function_sizes();
    std::vector<Symbol> symbols;
    for (size_t i = 0; i < code.size(); i++) {
        const KallsymsLine& line = code[i];
        if (const auto known = sizes.find(line.address); known != sizes.end()) {
            symbols.push_back({std::string(line.name), line.address, known->second});
        } else if (!line.name.starts_with("bpf_prog_")) {
            const uint64_t gap = (i + 1 < code.size() ? code[i + 1].address : 0) - line.address;
            symbols.push_back({std::string(line.name), line.address, std::min(gap, kSmallestPage)});
        }
    }
    return symbols;
}

}  // namespace dcprof::symbols
