// SPDX-License-Identifier: GPL-2.0-or-later
// What the BPF programs and the recorder tell each other. Both come from one build, so it is no
// ABI.
#pragma once

#include "waits/abi.h"

#define DCPROF_BPF_MAX_FRAMES 2048
/// A perf record has a size of 16 bits, and also holds its header and the kernel's frames.
#define DCPROF_BPF_MAX_RECORD (62 * 1024)
#define DCPROF_BPF_MAX_KERNEL_FRAMES 127
#define DCPROF_BPF_MAX_FILES 16384
#define DCPROF_BPF_MAX_TABLES 8192
#define DCPROF_BPF_PIDS (4 << 20)

/// The programs' global variables, which the recorder maps.
struct dcprof_bpf_globals {
    __u32 cpus;  ///< All that are possible.
    __u32 page_shift;
    __u32 wait_event;     ///< The number of the event of waits. That of their wakers is the next.
    __u32 wall_clock;     ///< The number of the clock whose periods the waits correct.
    __u32 walks;          ///< Else perf events give what there is of the user stack.
    __u32 stack_bytes;    ///< The longest copy.
    __u32 pid_namespace;  ///< The recorder's inode number; 0 in the first namespace.
    __u32 only_user;      ///< If `has_user`, the effective uid to keep to.
    __u32 has_user;
    __u32 anonymous_rows;  ///< The recorder has rules for some generated code.
    __u32 epoch;           ///< Changes whenever the map of files has.
    __u32 is_flat;         ///< Only the innermost frame of an interpreter's list is wanted.
    __u32 has_layouts;
    __u32 has_new_code;  ///< Set with the bell, and cleared by the recorder.
    __u32 may_ring;
    __u32 trimmed_bytes;  ///< The longest copy while the recorder is behind; else 0.
    __u64 code_mask;      ///< Strips arm64's authentication code off a return address.
    __u64 undelivered;    ///< Records that failed for another cause than a full ring.
    /// A bit for each process that is known not to be the target's.
    __u64 strangers[DCPROF_BPF_PIDS / 64];
};

/// A table is an array of entries of a row's size: this, the rows, and the index.
struct dcprof_bpf_table_head {
    __u32 first;  ///< These three are those of dcprof_unwind_table.
    __u32 span;
    __u32 shift;
    __u32 index_at;
};

/// Tables are numbered from 1. This one is for code that has none, and follows the frame pointer.
#define DCPROF_BPF_GENERATED 0U
/// The code's table is not known. Only the last frame can have it.
#define DCPROF_BPF_MISSING 0x3fffffffU

// A word is a frame's address, or says by which table the frames after it were stepped. Then its
// low half is that of the address at which the file would begin.
#define DCPROF_BPF_WORD_EXACT (1ULL << 63)  ///< No return address.
#define DCPROF_BPF_WORD_TABLE (1ULL << 62)
#define DCPROF_BPF_WORD_VALUE (DCPROF_BPF_WORD_TABLE - 1)

#define DCPROF_BPF_COPY 1U   ///< A struct dcprof_stack follows the words. It has no mappings.
#define DCPROF_BPF_32BIT 2U  ///< Its registers are numbered as for 64 bits all the same.
#define DCPROF_BPF_LIST 4U   ///< A struct dcprof_list is at `list_at`.
/// Its one frame lies just after a system call, and only the kernel's frames tell if it is in that.
#define DCPROF_BPF_AFTER_SYSCALL 8U

/// A sample's raw data. The words follow, leaf first.
struct dcprof_bpf_sample {
    __u32 size;  ///< The kernel's own field, which is no part of what is given to it.
    __u16 words;
    __u8 end;  ///< enum dcprof_end
    __u8 flags;
    __u64 period;
    /// With DCPROF_END_NO_ROWS: the last frame's key in the map of files, or 0.
    __u64 missing_file;
    __u64 list_at;  ///< In bytes, from the first word.
};

/// The last bytes of the sample of a wait, or of its waker.
struct dcprof_bpf_wait {
    struct dcprof_wait wait;
    char name[16];  ///< The sampled thread's, which may be one that the recorder does not follow.
};
