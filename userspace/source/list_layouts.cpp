// SPDX-License-Identifier: GPL-2.0-or-later
// A fork is walked by its parent's layout from its first sample on. If it has ended before it could
// be attached, the parent has the same code at the same addresses, and the proofs tell.
#include "source/list_layouts.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace dcprof::source {
namespace {

/// With no pid. Nothing if the process has ended.
std::optional<std::array<uint64_t, 4>> family_key(uint32_t pid) {
    // As proc(5) numbers them. The second is the name, which may hold anything.
    constexpr size_t kFirstAfterName = 3;
    constexpr std::array<size_t, 3> kFields = {26, 28, 47};
    const std::string text = read_text_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
    std::array<uint64_t, 4> key{};
    for (size_t index = 0; index < kFields.size(); ++index) {
        const size_t at = kFields[index] - kFirstAfterName;
        key[index] = at < fields.size() ? parse_unsigned(fields[at]).value_or(0) : 0;
    }
    // In the middle of an exec, some are still 0.
    return key[0] != 0 && key[1] != 0 && key[2] != 0 ? std::optional(key) : std::nullopt;
}

bool have_one_layout(const runtime::Interpreter& one, const runtime::Interpreter& other) {
    return std::memcmp(&one.layout(), &other.layout(), sizeof(dcprof_list_layout)) == 0;
}

}  // namespace

ListLayouts::ListLayouts(collect::Collector& collector, Bind bind)
    : collector_(collector), bind_(std::move(bind)) {
    collector.runtimes().observe(this);
}

void ListLayouts::meet(const Target& target) {
    if (target.kind != Target::Kind::processes && target.kind != Target::Kind::threads) {
        return;
    }
    for (const int id : target.ids) {
        auto process = InterpreterScout::search(static_cast<uint32_t>(id));
        if (std::ranges::any_of(process->all(), &runtime::Runtime::needs_stack_copies)) {
            collector_.files().note_anonymous_rows();
        }
        on_scouted(std::move(process));
    }
}

void ListLayouts::on_sighting(uint32_t pid, std::string_view name, uint64_t generation) {
    if (!InterpreterScout::is_promising(name)) {
        return;
    }
    if (generation != 0 && sighted_.size() == DCPROF_LIST_MAX_BOUND) {
        sighted_.clear();
    }
    if (generation == 0 || sighted_.emplace(pid, generation).second) {
        scout_.look_at(pid);
    }
}

bool ListLayouts::on_scouted(std::unique_ptr<collect::ProcessRuntimes> process) {
    constexpr size_t kMostScouted = 256;
    constexpr Nanoseconds kLongestLag = 5 * kSecond;
    runtime::Interpreter* interpreter = process->interpreter();
    const Nanoseconds now = monotonic_now();
    const std::lock_guard lock(mutex_);
    for (auto old = scouted_.begin(); old != scouted_.end();) {
        const bool is_over = scouted_.size() >= kMostScouted ||
                             (old->first + kLongestLag < now && !old->second->is_running());
        if (is_over) {
            leave(*old->second);
        }
        old = is_over ? scouted_.erase(old) : std::next(old);
    }
    if (interpreter == nullptr || join(*process, *interpreter) != 0) {
        return interpreter == nullptr;
    }
    scouted_.emplace(now, std::move(process));
    return true;
}

void ListLayouts::on_attached(collect::ProcessRuntimes& process, runtime::Runtime& runtime) {
    auto* interpreter = dynamic_cast<runtime::Interpreter*>(&runtime);
    const std::lock_guard lock(mutex_);
    if (interpreter == nullptr || attached_.contains(&process)) {
        return;
    }
    if (const int error = join(process, *interpreter); error != 0 && error != ESRCH) {
        collector_.log().add_note(
            fmt::format("some processes of {} have only native frames: {}", interpreter->title(),
                        error == ENOTTY ? "the loaded module is too old to read theirs"
                        : error == E2BIG || error == ENOSPC
                            ? fmt::format("more than {} ran within seconds", DCPROF_LIST_MAX_BOUND)
                            : error_text(error)));
    }
}

void ListLayouts::on_detached(collect::ProcessRuntimes& process) {
    const std::lock_guard lock(mutex_);
    leave(process);
}

int ListLayouts::join(collect::ProcessRuntimes& process, runtime::Interpreter& interpreter) {
    std::optional<Key> key = family_key(process.pid());
    // That may have been the key of the next program.
    if (!key || !process.is_running()) {
        return ESRCH;
    }
    if (const auto known = labels_.find(*key);
        known != labels_.end() &&
        !have_one_layout(*families_[known->second].members.front().interpreter, interpreter)) {
        key->back() = process.pid();
    }
    const auto [label, is_new] = labels_.try_emplace(*key, next_label_);
    if (is_new) {
        dcprof_list_layout layout = interpreter.layout();
        layout.label = next_label_++;
        if (const int error = bind_(std::bit_cast<dcprof_list_key>(*key), &layout); error != 0) {
            labels_.erase(label);
            return error;
        }
    }
    Family& family = families_[label->second];
    family.key = *key;
    family.members.push_back({&process, &interpreter});
    attached_[&process] = {label->second, &interpreter};
    return 0;
}

void ListLayouts::leave(collect::ProcessRuntimes& process) {
    const auto node = attached_.extract(&process);
    if (!node) {
        return;
    }
    const auto family = families_.find(node.mapped().first);
    auto& [key, members] = family->second;
    std::erase_if(members, [&](const Member& member) { return member.process == &process; });
    if (members.empty()) {
        bind_(std::bit_cast<dcprof_list_key>(key), nullptr);
        labels_.erase(key);
        families_.erase(family);
    }
}

void ListLayouts::merge(Trace& trace) {
    if (trace.user.empty()) {
        return;
    }
    collector_.runtimes().watch(trace);
    collect::ProcessRuntimes& process = collector_.runtimes().of(*trace.thread);
    const std::lock_guard lock(mutex_);
    const auto family = families_.find(list_->label);
    const auto own = attached_.find(&process);
    if (family == families_.end() ||
        (own != attached_.end() && own->second.first != list_->label)) {
        return;
    }
    runtime::Interpreter& interpreter =
        own != attached_.end() ? *own->second.second : *family->second.members.front().interpreter;
    const auto* frames = reinterpret_cast<const dcprof_list_frame*>(
        reinterpret_cast<const uint64_t*>(list_ + 1) + list_->nr_stack_pointers);
    const auto* codes = reinterpret_cast<const dcprof_list_code*>(frames + list_->nr_frames);
    trace.end =
        interpreter.merge({{frames, list_->nr_frames},
                           list_->state,
                           static_cast<StackEnd>(list_->end),
                           {codes, list_->nr_codes}},
                          {trace.user, stack_pointers_, trace.end}, process.functions(), frames_);
    trace.user = frames_;
}

}  // namespace dcprof::source
