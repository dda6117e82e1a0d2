/* A running thread's registers and the top of its stack, as they were at one moment. */
#pragma once

#include "collector/host/signal_stack.h"
#include "common/arch/snapshot.h"

#include <stddef.h>

/* Frames past this are read where they are: the outer ones seldom change. */
enum { SNAPSHOT_BYTES = 16 << 10 };

struct snapshot {
    uint64_t clock_ns;          /* CLOCK_MONOTONIC */
    struct registers registers; /* `fp` is 0 if it is not known */
    size_t size;
    uint8_t stack[SNAPSHOT_BYTES];
};

/* A way to get snapshots. For the sampler's thread. */
struct snapshot_source {
    /* NULL if the system does not allow it. */
    void *(*open)(uint32_t thread, const struct signal_stack *room, uint64_t period_ns);

    /* Asks for one within about `period_ns` of the thread's CPU time. Others may come unasked. */
    void (*ask)(void *handle, uint64_t period_ns);

    /* The newest, if there has been one since the last call. */
    bool (*take)(void *handle, struct snapshot *out);
    void (*close)(void *handle);
};
