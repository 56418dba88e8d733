// SPDX-License-Identifier: GPL-2.0-or-later
// The compiled programs, whose file the Makefile names. It is empty in a build without clang.

// clang-format off
asm(".pushsection .rodata\n"
    ".globl dcprof_bpf_start, dcprof_bpf_end\n"
    ".balign 8\n"
    "dcprof_bpf_start:\n"
    ".incbin \"" DCPROF_BPF_OBJECT "\"\n"
    "dcprof_bpf_end:\n"
    ".popsection");
// clang-format on
