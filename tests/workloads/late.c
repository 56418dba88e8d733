// SPDX-License-Identifier: GPL-2.0-or-later
// late LIBRARY SECONDS MILLISECONDS: maps one of the twins, has a child map it anew and end, sleeps
// for SECONDS, and only then works in it. Prints a line once it is mapped.
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

int main(int argc, char** argv) {
    void* library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (library == NULL) {
        return 2;
    }
    puts("mapped");
    fflush(stdout);
    if (fork() == 0) {
        dlclose(library);
        library = dlopen(argv[1], RTLD_NOW);
        usleep(500000);
        _exit(library == NULL);
    }
    wait(NULL);
    sleep((unsigned)argument(argc, argv, 2, 0));
    ((void (*)(double))dlsym(library, "enter"))(argument(argc, argv, 3, 0));
    return 0;
}
