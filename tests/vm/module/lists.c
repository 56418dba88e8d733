// SPDX-License-Identifier: GPL-2.0-or-later
// Cases for interpreters' lists: true ones, cycles, wild pointers, and layouts of noise.
#include <pthread.h>

#include "harness.h"
#include "lists/walk.h"

// The walker's header has the limits, and asks for these.
struct dcprof_list_memory {
    char unused;
};

static inline bool dcprof_list_load(struct dcprof_list_memory* memory, __u64 object, int offset,
                                    __u64* word) {
    return dcprof_list_read(memory, object + offset, word, sizeof *word);
}

static inline bool dcprof_list_read(struct dcprof_list_memory* memory, __u64 address, void* to,
                                    __u32 size) {
    (void)memory;
    memcpy(to, (const void*)address, size);
    return true;
}

// A made-up interpreter, which has one group.
struct routine {
    __u64 length;
    const char* name;
};
struct call {
    struct call* caller;
    const struct routine* code;
    __u64 line;
};
static struct thread {
    struct thread* next;
    pthread_t pthread;
    struct call* top;
} first, second;

#define WORD(type, member)                                                      \
    {                                                                           \
        .mask = ~0ULL, .loads = 1, .offsets = { offsetof(struct type, member) } \
    }
#define ITSELF \
    { .mask = ~0ULL }

enum { LABEL = 77 };

static struct dcprof_list_layout own_layout(void) {
    return (struct dcprof_list_layout){
        .root = (__u64)&first,
        .seed = 12345,
        .label = LABEL,
        .first_group = ITSELF,
        .first_thread = ITSELF,
        .next_thread = WORD(thread, next),
        .pthread = WORD(thread, pthread),
        .top = WORD(thread, top),
        .next_frame = WORD(call, caller),
        .code = WORD(call, code),
        .position = WORD(call, line),
        .texts = {{.object = ITSELF,
                   .forms = {{WORD(routine, name), WORD(routine, length), {.add = 1}}}}},
    };
}

static struct dcprof_list_key own_key(void) {
    struct dcprof_list_key key = {0};
    FILE* stat = fopen("/proc/self/stat", "r");
    char word[32];

    for (int field = 1; stat && fscanf(stat, "%31s", word) == 1; field++) {
        __u64* value = field == 26   ? &key.start_code
                       : field == 28 ? &key.start_stack
                       : field == 47 ? &key.start_brk
                                     : NULL;
        if (value) {
            *value = strtoull(word, NULL, 10);
        }
    }
    EXPECT(stat && fclose(stat) == 0 && key.start_brk);
    return key;
}

static int bind_list(int fd, struct dcprof_list_key key, const struct dcprof_list_layout* layout) {
    struct dcprof_list_bind request = {sizeof request, 0, (__u64)&key, (__u64)layout,
                                       sizeof *layout, 0};
    return ioctl(fd, DCPROF_IOC_LIST_BIND, &request);
}

static const struct dcprof_list_frame* calls_of(const struct dcprof_list* list) {
    return (const void*)((const __u64*)(list + 1) + list->nr_stack_pointers);
}

// Runs until there are some new samples in user mode, and returns the longest list, or NULL.
static const struct dcprof_list* longest_list(struct session* session) {
    const struct dcprof_list* longest = NULL;
    int count = 0;

    session_drain(session);
    session_forget(session);
    for (int round = 0; count < 8; round++) {
        COMPARE(round, <, 2000);
        for (volatile int spin = 0; spin < 200000; spin++) {
        }
        session_drain(session);
        count = 0;
        EACH_SAMPLE(sample, session) {
            const struct dcprof_list* list = list_of(sample);
            count += !(sample->flags & DCPROF_SAMPLE_KERNEL);
            longest = list && (!longest || list->nr_frames > longest->nr_frames) ? list : longest;
        }
    }
    return longest;
}

static struct session* begin_with_list(enum dcprof_call_graph call_graph, struct call* top) {
    const struct dcprof_list_layout layout = own_layout();
    struct session* session = session_begin(call_graph);

    first = (struct thread){.next = &second};
    second = (struct thread){.pthread = pthread_self(), .top = top};
    EXPECT(bind_list(session->fd, own_key(), &layout) == 0);
    return session;
}

CASE(lists_are_walked) {
    static char name[] = "settle";
    static const struct routine outer = {4, "main"}, inner = {6, name};
    static struct call root = {NULL, &outer, 1}, leaf = {&root, &inner, 2};
    const struct dcprof_list_layout layout = own_layout();
    struct dcprof_list_memory memory;

    for (int call_graph = 0; call_graph <= DCPROF_CALL_GRAPH_ROWS; call_graph++) {
        struct session* session = begin_with_list(call_graph, &leaf);
        for (name[0] = 'a'; name[0] < 'c'; name[0]++) {
            const struct dcprof_list* list = longest_list(session);
            struct dcprof_list_reader reader = {0};
            EXPECT(list && list->label == LABEL);
            COMPARE(list->nr_frames, ==, call_graph ? 2 : 1);
            COMPARE(list->end, ==, call_graph ? DCPROF_END_OUTERMOST : DCPROF_END_DEPTH);
            COMPARE(!!list->nr_stack_pointers, ==, !!call_graph);
            COMPARE(calls_of(list)->position, ==, 2);
            COMPARE(calls_of(list)->proof, ==,
                    dcprof_list_prove(&memory, &reader, &layout, (__u64)&inner));
        }
        EXPECT(bind_list(session->fd, own_key(), NULL) == 0);
        EXPECT(!longest_list(session));
        session_stop(session);
        session_close(session);
    }
}

CASE(lists_pass_to_forks_and_end_at_exec) {
    // On the stack: a fork gets no page tables for clean pages of a file.
    char name[] = "main";
    const struct routine code = {4, name};
    struct call root = {NULL, &code, 1};
    const char* spin = fetch_workload("split");
    struct session* session = begin_with_list(DCPROF_CALL_GRAPH_FP, &root);
    const pid_t child = fork();
    int forked = 0, copies = 0, replaced = 0;

    if (child == 0) {
        FOR_TICKS(50) {}
        execl(spin, spin, "50", NULL);
        _exit(1);
    }
    await_child(child);
    session_stop(session);
    EACH_SAMPLE(sample, session) {
        const struct dcprof_list* list = list_of(sample);
        if (strcmp(sample->task.comm, "split") == 0) {
            EXPECT(!list);
            replaced++;
        } else if (list && sample->task.pid == (__u32)child) {
            const struct dcprof_list_code* copy = (const void*)(calls_of(list) + list->nr_frames);
            EXPECT(!list->nr_codes || memcmp(copy->texts[0].bytes, "main", 4) == 0);
            copies += list->nr_codes;
            forked++;
        }
    }
    COMPARE(forked, >, 0);
    COMPARE(copies, ==, 1);
    COMPARE(replaced, >, 0);
    second.top = NULL;
}

CASE(forged_lists) {
    static char text[1000];
    static struct routine one = {sizeof text, text}, other = {~0ULL, text};
    static struct call ring[2] = {{&ring[1], &one, 0}, {&ring[0], &other, 0}};
    void* const wild[] = {(void*)1, (void*)0xffffffff81000000, (void*)0x8000000000000000, (void*)-8,
                          mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
    struct session* session = begin_with_list(DCPROF_CALL_GRAPH_FP, ring);
    const struct dcprof_list* list = longest_list(session);

    EXPECT(list && (list->end == DCPROF_END_DEPTH || list->end == DCPROF_END_TIME));
    COMPARE(list->nr_frames, <=, DCPROF_LIST_MAX_FRAMES);
    session_stop(session);
    session_close(session);

    session = begin_with_list(DCPROF_CALL_GRAPH_FP, ring);
    for (size_t i = 0; i < sizeof wild / sizeof *wild; i++) {
        one.name = wild[i];
        ring[1] = (struct call){wild[i], wild[i], 0};
        list = longest_list(session);
        EXPECT(list && list->end == DCPROF_END_UNREADABLE && list->nr_frames == 2);
        EXPECT(!calls_of(list)[0].proof && !calls_of(list)[1].proof && !list->nr_codes);
    }
    session_stop(session);
    session_close(session);

    // Threads without end, where nothing but the budget for flat samples keeps the CPU free.
    session = begin_with_list(DCPROF_CALL_GRAPH_NONE, NULL);
    second.next = &second;
    EXPECT(!longest_list(session));
    session_stop(session);
}

// Each word of the heap points into it, or is noise; so is each field of the layout.
CASE(layouts_of_noise) {
    enum { WORDS = 512 };
    static __u64 heap[WORDS];
    struct session* session = session_begin(DCPROF_CALL_GRAPH_FP);
    int with_frames = 0;

    srandom(1);
    for (long round = setting("ROUNDS", 30); round > 0 || !with_frames; round--) {
        struct dcprof_list_layout layout = {
            .root = (__u64)heap, .flags = random(), .stride = random() % 2 * 8};
        struct dcprof_list_field* field = &layout.first_group;
        COMPARE(round, >, -200);
        for (int i = 0; i < WORDS; i++) {
            heap[i] = random() % 64 ? (__u64)&heap[random() % WORDS] : (__u64)random() << i % 40;
        }
        for (; (void*)field < (void*)(&layout + 1); field++) {
            *field = (struct dcprof_list_field){
                .mask = ~0ULL, .loads = 1, .offsets = {random() % 8 * 8}};
            for (size_t i = 0; round % 2 && random() % 8 == 0 && i < sizeof *field; i++) {
                ((char*)field)[random() % sizeof *field] = (char)random();
            }
        }
        layout.pthread = layout.is_past_end = layout.is_skipped = (struct dcprof_list_field){0};
        EXPECT(bind_list(session->fd, own_key(), &layout) == 0);
        const struct dcprof_list* list = longest_list(session);
        with_frames += list && list->nr_frames;
    }
    session_stop(session);
}

CASE(bad_layouts) {
    const struct dcprof_list_layout layout = own_layout();
    struct session* session = session_open(DCPROF_CALL_GRAPH_NONE);
    struct dcprof_list_key key = {0};

    FAILS_WITH(bind_list(session->fd, key, &layout), EINVAL);
    session_configure(session);
    FAILS_WITH(bind_list(session->fd, key, NULL), ENOENT);
    FAILS_WITH(bind_list(session->fd, key, (void*)8), EFAULT);
    for (; key.pid < DCPROF_LIST_MAX_BOUND; key.pid++) {
        EXPECT(bind_list(session->fd, key, &layout) == 0);
    }
    FAILS_WITH(bind_list(session->fd, key, &layout), ENOSPC);
    key.pid--;
    EXPECT(bind_list(session->fd, key, &layout) == 0);
    session_close(session);
}
