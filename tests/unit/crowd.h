/* Threads that write numbered records until they are told to stop. */
#pragma once

#include "tests/unit/support.h"

#include <pthread.h>
#include <stdlib.h>

enum { CROWD = 4 };

struct crowd {
    struct trace_writer *writer;
    atomic_bool stops;
    struct crowd_member {
        struct crowd *crowd;
        pthread_t thread;
        _Atomic uint64_t stored, refused;
    } members[CROWD];
};

static inline void *crowd_write(void *argument)
{
    struct crowd_member *member = argument;
    struct crowd *crowd = member->crowd;

    while (!crowd->stops) {
        struct record record = numbered_record((uint64_t)(member - crowd->members), member->stored);

        if (trace_writer_write(crowd->writer, &record))
            member->stored++;
        else
            member->refused++;
    }
    return NULL;
}

static inline void crowd_start(struct crowd *crowd, bool manual_drain)
{
    struct trace_writer_config config = scratch_config(manual_drain);

    crowd->writer = trace_writer_open(&config);
    for (struct crowd_member *member = crowd->members; member < crowd->members + CROWD; member++) {
        member->crowd = crowd;
        if (!crowd->writer || pthread_create(&member->thread, NULL, crowd_write, member) != 0)
            abort();
    }
}

static inline void crowd_stop(struct crowd *crowd)
{
    crowd->stops = true;
    for (size_t i = 0; i < CROWD; i++)
        pthread_join(crowd->members[i].thread, NULL);
}

static inline uint64_t crowd_stored(struct crowd *crowd)
{
    uint64_t stored = 0;

    for (size_t i = 0; i < CROWD; i++)
        stored += crowd->members[i].stored;
    return stored;
}
