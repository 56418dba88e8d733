// SPDX-License-Identifier: GPL-2.0-or-later
// A runtime is attached only if the process, as it is now, has that very file at that address.
#include "collect/process_runtimes.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"
#include "perf_event/clocks.h"
#include "runtime/interpreter.h"

namespace dcprof::collect {
namespace {

/// The ELF header, the program headers and, as a rule, the build id.
constexpr size_t kComparedHead = 1024;
constexpr Nanoseconds kFirstSearchInterval = 10 * kMillisecond;
constexpr Nanoseconds kLongestSearchInterval = 30 * kSecond;

bool is_named_in_table(std::string_view path) {
    return std::ranges::any_of(runtime::kinds(), [&](const runtime::Kind& kind) {
        return !kind.library.empty() && base_name(path).starts_with(kind.library);
    });
}

}  // namespace

ProcessRuntimes::ProcessRuntimes(uint32_t pid, uint64_t generation,
                                 std::function<void(const std::string&)> notice,
                                 RuntimeObserver* observer, uint32_t serial)
    : generation_(generation),
      observer_(observer),
      functions_(serial),
      host_{
          pid, memory_, functions_, perf::record_clock_now, std::move(notice), [pid](uint32_t tid) {
              return ::syscall(SYS_tgkill, pid, tid, 0) == 0 ||
                     errno != ESRCH;  // Signal 0 is not sent.
          }} {}

void ProcessRuntimes::attach(const runtime::Kind& kind, const binary::ElfFile& file,
                             uint64_t address, Offset offset) {
    const std::optional<uint64_t> in_file = file.address_of(offset);
    const std::optional<uint64_t> head = file.address_of(0);
    if (!in_file || !head || std::ranges::count(tried_, &kind) != 0) {
        return;
    }
    if (!memory_.is_open() && !memory_.open(static_cast<pid_t>(pid()))) {
        if (errno != ENOENT && errno != ESRCH) {
            host_.notice(fmt::format(
                "the functions of a language's runtime are not named, since its memory cannot be "
                "read: {}; that takes root or CAP_SYS_PTRACE",
                error_text(errno)));
        }
        return tried_.push_back(&kind);
    }
    const runtime::LoadedImage image{file, address - *in_file};
    const auto loaded = host_.read<std::array<std::byte, kComparedHead>>(image.bias + *head);
    if (!loaded || !std::ranges::equal(*loaded, file.bytes(0, kComparedHead))) {
        return;  // It may be a second mapping of a part of the file, as V8 makes of its builtins.
    }
    tried_.push_back(&kind);
    mapped_address_ = image.bias + *head;
    if (std::unique_ptr<runtime::Runtime> found = kind.attach(host_, image)) {
        runtimes_.push_back(std::move(found));
        if (observer_ != nullptr) {
            observer_->on_attached(*this, *runtimes_.back());
        }
    }
}

void ProcessRuntimes::search_mappings() {
    const auto id = static_cast<pid_t>(pid());
    bool is_first = true;
    for (const process::ProcMapping& entry :
         process::read_maps(id).value_or(std::vector<process::ProcMapping>())) {
        if (entry.mapping.kind != CodeKind::file ||
            !(std::exchange(is_first, false) || is_named_in_table(entry.path))) {
            continue;
        }
        const OpenedFile opened = process::open_mapped_file(id, entry);
        const auto file = opened.fd ? binary::ElfFile::map(opened.fd.get()) : nullptr;
        if (const runtime::Kind* kind = file ? runtime::kind_of(*file) : nullptr) {
            // A mapping begins at a page, which may be before its segment does.
            const Mapping& mapping = entry.mapping;
            const uint64_t half = (mapping.end - mapping.start) / 2;
            attach(*kind, *file, mapping.start + half, mapping.offset + half);
        }
    }
}

bool ProcessRuntimes::search_if_due(Nanoseconds time) {
    if (time < next_search_) {
        return false;
    }
    search_interval_ =
        std::clamp(4 * search_interval_, kFirstSearchInterval, kLongestSearchInterval);
    next_search_ = host_.now() + search_interval_;
    const size_t before = runtimes_.size();
    search_mappings();
    return runtimes_.size() != before;
}

std::optional<StackEnd> ProcessRuntimes::step(runtime::Cursor& cursor, std::vector<Frame>& frames) {
    do {
        for (const auto& runtime : runtimes_) {
            if (const std::optional<StackEnd> end = runtime->step(cursor, frames)) {
                return end;
            }
        }
    } while (search_if_due(cursor.time));
    return std::nullopt;
}

bool ProcessRuntimes::name(const Frame& frame, uint32_t tid, Nanoseconds time,
                           std::vector<Frame>& frames) {
    do {
        for (const auto& runtime : runtimes_) {
            if (runtime->name(frame, tid, time, frames)) {
                return true;
            }
        }
    } while (search_if_due(time));
    return false;
}

runtime::Interpreter* ProcessRuntimes::interpreter() const {
    for (const auto& runtime : runtimes_) {
        if (auto* found = dynamic_cast<runtime::Interpreter*>(runtime.get())) {
            return found;
        }
    }
    return nullptr;
}

void ProcessRuntimes::refresh() {
    for (const auto& runtime : runtimes_) {
        runtime->refresh();
    }
}

bool ProcessRuntimes::is_running() {
    return host_.read<uint8_t>(mapped_address_).has_value();
}

void ProcessRuntimes::detach() {
    if (observer_ != nullptr && !runtimes_.empty()) {
        observer_->on_detached(*this);
    }
    runtimes_.clear();
    tried_.clear();
    functions_.clear();
    next_search_ = search_interval_ = 0;
}

}  // namespace dcprof::collect
