/* A thread that is sampled, and the taking of one sample. For the sampler's thread. */
#pragma once

#include "collector/host/snapshot.h"
#include "common/trace/records.h"

#include <stdatomic.h>

struct watched {
    /* The thread itself sets these three. The id is 0 while the place is free. */
    _Atomic uint32_t id;
    const void *_Atomic python;
    struct signal_stack room;

    bool is_open, is_due;
    bool has_run_unseen;   /* it was found running while it had no source */
    unsigned room_changes; /* when its source was chosen */
    int state_fd;
    const struct snapshot_source *source; /* NULL if the system allows none */
    void *handle;
    uint64_t switches, counted_at_ns;
    uintptr_t script_root;
    unsigned moves; /* looks in a row at which its Python frames had changed */
    uint64_t cpu_ns, clock_ns, script_hash; /* at the last sample */
    uint64_t unwritten_ns;                  /* seen running, with no snapshot yet */
    uint64_t written_cpu_ns;                /* at the last sample of it running */

    /* Where it was last seen to stay blocked. */
    uint64_t blocked_sp, blocked_ip, blocked_script, blocked_stack;
    struct record_host_sample last;
};

/* Each sample stands for `elapsed_ns`. `period_ns` is about how soon the next will be taken. */
void watched_sample_all(struct watched *threads, size_t count, uint64_t elapsed_ns,
                        uint64_t period_ns);

/* False while the thread has yet to prepare for one, or has changed its signal stack since. */
bool watched_lacks_source(const struct watched *thread);
void watched_close(struct watched *thread);
