// SPDX-License-Identifier: GPL-2.0-or-later
// For LD_PRELOAD. Appends to $TRACE_FILE "open SIZE" for each file that the program opens, and
// "parse SIZE" for each ELF file whose .eh_frame it hands to libdw.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static void trace(const char* what, size_t size) {
    FILE* file = fopen(getenv("TRACE_FILE"), "ae");
    if (file != NULL) {
        fprintf(file, "%s %zu\n", what, size);
        fclose(file);
    }
}

// <fcntl.h> is left out, since it may make this name a macro.
int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int fd =
        ((int (*)(const char*, int, ...))dlsym(RTLD_NEXT, "open"))(path, flags, va_arg(rest, int));
    va_end(rest);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size > 0) {
        trace("open", status.st_size);
    }
    return fd;
}

Dwarf_CFI* dwarf_getcfi_elf(Elf* elf) {
    size_t size = 0;
    elf_rawfile(elf, &size);
    trace("parse", size);
    return ((Dwarf_CFI * (*)(Elf*)) dlsym(RTLD_NEXT, "dwarf_getcfi_elf"))(elf);
}
