#include "collector/annotations/labels.h"

#include "collector/recording/bounded.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A program may mark for ever and never use CUDA. */
enum { MAX_NAME = 512, MOST_EARLY = 4096 };

struct early_label {
    struct early_label *next;
    struct record record;
    pid_t process; /* a forked child inherits its parent's */
    char name[];
};

static struct early_label *_Atomic early;
static _Atomic uint64_t early_marks, early_names;

static void write_label(struct record *record, const char *name)
{
    *(record->type == RECORD_MARK ? &record->mark.name : &record->thread_name.name) =
        bounded_name(name);
    recorder_write(record);
}

static void keep_early(const struct record *record, const char *name)
{
    size_t size = strlen(name) + 1;
    uint64_t count = record->type == RECORD_MARK ? ++early_marks : ++early_names;
    struct early_label *label = count <= MOST_EARLY ? malloc(sizeof *label + size) : NULL;

    if (!label)
        return;
    *label = (struct early_label){early, *record, getpid()};
    memcpy(label->name, name, size);
    while (!atomic_compare_exchange_weak(&early, &label->next, label))
        continue;
    /* The trace may have opened meanwhile. */
    if (recorder_is_open())
        labels_catch_up();
}

static void add(struct record *record, const char *name)
{
    if (recorder_is_open())
        write_label(record, name);
    else
        keep_early(record, name);
}

void labels_mark(const char *domain, const char *name, uint32_t scope)
{
    uint64_t now = recorder_now();
    char full[MAX_NAME];

    if (process.settings.level < 2 || !window_is_open(now))
        return;
    if (domain)
        snprintf(full, sizeof full, "%s:%s", domain, name);
    add(&(struct record){RECORD_MARK, .mark = {.time = now, .thread = thread_id(), .scope = scope}},
        domain ? full : name);
}

void labels_name_thread(uint32_t thread, const char *name)
{
    /* NVIDIA's older examples pass pthread_self(), which is cut to 32 bits on the way. */
    if (thread == (uint32_t)pthread_self())
        thread = thread_id();
    if (process.settings.level >= 2)
        add(&(struct record){RECORD_THREAD_NAME,
                             .thread_name = {.time = recorder_now(), .thread = thread}},
            name);
}

void labels_catch_up(void)
{
    uint64_t left_out = since(MOST_EARLY, atomic_exchange(&early_marks, 0)) +
                        since(MOST_EARLY, atomic_exchange(&early_names, 0));

    for (struct early_label *label = atomic_exchange(&early, NULL), *next; label; label = next) {
        next = label->next;
        if (label->process == getpid())
            write_label(&label->record, label->name);
        free(label);
    }
    if (left_out)
        note_write(NOTE_OTHER,
                   "of the NVTX marks and thread names from before the first CUDA call, the last "
                   "%llu are left out",
                   (unsigned long long)left_out);
}
