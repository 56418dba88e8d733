// SPDX-License-Identifier: GPL-2.0-or-later
// Gives the user frames of a sample, in whichever form its source had them.
#include "collect/user_frames.h"

#include <algorithm>

#include "base/hash.h"

namespace dcprof::collect {

UserFrames::UserFrames(Files& files, unwind::CfiCache& cfi)
    : files_(files),
      unwinder_(
          cfi, [&files](const Mapping& mapping) { return files.open(mapping.file).found.image; },
          unwind::Unwinder::kMaxFrames,
          [&files](FileKey key) { return files.open(key).is_generated; }) {}

void UserFrames::forget(FileKey file) {
    unwinder_.forget(file);
    std::ranges::replace(entries_, file, RecentEntry{}, &RecentEntry::file);
}

UserStack UserFrames::continue_walk(const SampleRecord& record) {
    // The unwinder starts at the module's last frame, whose mapping that frame itself shows.
    const Frame& last = record.user_frames.back();
    snapshot_.clear();
    if (last.kind != CodeKind::unknown) {
        const uint64_t start = last.address - last.back_step();
        snapshot_.map(
            {start, last.address + 1, last.offset - last.back_step(), last.file, last.kind});
    }
    for (const Mapping& mapping : record.mappings) {
        snapshot_.map(mapping);
    }

    frames_.assign(record.user_frames.begin(), record.user_frames.end() - 1);
    const StackEnd end = unwinder_.unwind(*record.user_state, snapshot_.mappings(), frames_);
    if (frames_.size() < record.user_frames.size()) {
        return {record.user_frames, end};
    }
    // The module knows better why that frame is unknown, if it is.
    frames_[record.user_frames.size() - 1].problem = last.problem;
    return {frames_, end};
}

unsigned UserFrames::back_to_system_call(uint64_t pc, const UserState* state,
                                         const process::AddressSpace& space) {
    const Frame frame = space.frame_at(pc, true);
    if (frame.kind == CodeKind::unknown) {
        return 0;
    }
    if (frame.kind != CodeKind::anonymous) {
        RecentEntry& recent =
            entries_[hash_pair(frame.offset, static_cast<uint64_t>(frame.file)) % entries_.size()];
        if (recent.file == frame.file && recent.offset == frame.offset) {
            return recent.back;
        }
        if (const auto& image = files_.open(frame.file).found.image) {
            recent = {frame.file, frame.offset, unwind::back_to_system_call(*image, frame.offset)};
            return recent.back;
        }
    }
    // Generated code cannot be read.
    return state != nullptr && unwind::was_left_by_syscall(*state) ? unwind::kSyscallSize : 0;
}

UserStack UserFrames::resolve(const SampleRecord& record, const process::AddressSpace& space,
                              bool in_system_call) {
    frames_.clear();
    if (const UserState* state = record.user_state; state != nullptr) {
        if (in_system_call) {
            moved_back_ = *state;
            moved_back_.pc -= back_to_system_call(state->pc, state, space);
            state = &moved_back_;
        }
        const StackEnd end = unwinder_.unwind(*state, space.mappings(), frames_);
        return {frames_, end};
    }

    const Mapping* mapping = nullptr;
    for (uint64_t address : record.user_chain) {
        const bool is_return_address = !frames_.empty();
        if (in_system_call && !is_return_address) {
            address -= back_to_system_call(address, nullptr, space);
        }
        const uint64_t instruction = address - (is_return_address ? 1 : 0);
        if (mapping == nullptr || instruction < mapping->start || instruction >= mapping->end) {
            mapping = space.find(instruction);
        }
        add_frame(frames_, mapping, address, is_return_address);
    }
    // Where code keeps no frame pointer, the kernel follows whatever the register holds, and
    // ends the chain with words that are no return addresses.
    while (frames_.size() > 1 && frames_.back().kind == CodeKind::unknown) {
        frames_.pop_back();
    }
    return {frames_, record.end};
}

}  // namespace dcprof::collect
