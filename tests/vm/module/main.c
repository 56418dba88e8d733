// SPDX-License-Identifier: GPL-2.0-or-later
// drive CASE[:DEBUG,...]...   runs each case in a new process and folder, once for each value of
//                             the module's debug parameter, and for at most $LIMIT seconds
// drive --here CASE           runs one case as it is
#include <signal.h>
#include <time.h>

#include "harness.h"

static struct {
    const char* name;
    void (*run)(void);
} cases[128];
static size_t nr_cases;

void add_case(const char* name, void (*run)(void)) {
    EXPECT(nr_cases < sizeof(cases) / sizeof(cases[0]));
    cases[nr_cases].name = name;
    cases[nr_cases++].run = run;
}

void fail_at(const char* file, int line, const char* what, long long a, long long b) {
    fprintf(stderr, "%s:%d: expected %s; have %lld and %lld (last error: %m)\n", file, line, what,
            a, b);
    _exit(1);
}

static int run_here(const char* name) {
    for (size_t i = 0; i < nr_cases; i++) {
        if (strcmp(name, cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    fprintf(stderr, "drive: there is no case %s\n", name);
    return 2;
}

// Leaves no process behind, and the module's parameters as they were.
static bool run_apart(const char* name, int debug) {
    const char* parameters[] = {"debug", "idle_ms", "stall_ms", "rows_mb"};
    int values[4];
    char folder[] = "case.XXXXXX";
    const time_t began = time(NULL);
    int status = -1;

    for (int i = 0; i < 4; i++) {
        values[i] = get_parameter(parameters[i]);
    }
    set_parameter("debug", debug);
    const pid_t child = fork();
    if (child == 0) {
        EXPECT(setpgid(0, 0) == 0 && mkdtemp(folder) && chdir(folder) == 0);
        alarm(setting("LIMIT", 300));
        _exit(run_here(name));
    }
    waitpid(child, &status, 0);
    kill(-child, SIGKILL);
    for (int i = 0; i < 4; i++) {
        set_parameter(parameters[i], values[i]);
    }
    printf("%s:%d %s (status %#x, %ld s)\n", name, debug, status ? "FAILED" : "passed", status,
           time(NULL) - began);
    return status == 0;
}

int main(int argc, char** argv) {
    bool passed = argc > 1;

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc == 3 && strcmp(argv[1], "--here") == 0) {
        return run_here(argv[2]);
    }
    for (int i = 1; i < argc; i++) {
        const char* name = strsep(&argv[i], ":");
        do {
            const char* debug = strsep(&argv[i], ",") ?: "0";
            passed &= run_apart(name, (int)strtol(debug, NULL, 10));
        } while (argv[i]);
    }
    return !passed;
}
