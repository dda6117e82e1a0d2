/*
 * Plays a run's GPU work again as if the driver had held nothing back: a launch returns at once,
 * and work waits only for its own stream and for room on the GPU. The host's own waits stay.
 */
#pragma once

#include "report/analyses/model.h"

enum { MAX_LANES = 64 };

struct free_run_gpu {
    uint64_t packed_until; /* if its work were packed as tightly as it fits */
    uint64_t barrier;      /* the end of its latest work that all streams wait for */
    uint64_t done;
    uint64_t lanes[MAX_LANES]; /* when each stream is free. Streams may share one */
};

struct free_run {
    SIDE_TABLE(struct free_run_gpu) by_device;
    uint64_t done, real_done; /* when all work so far has ended: in this run, and really */
    uint64_t ahead_ns;        /* how much earlier the host is than it really was */
    uint64_t own_ns;          /* by which cuprof held the GPU up */

    /* Real times: when the latest blocking launch returned, and the host's unfinished wait. */
    uint64_t blocked_until, wait_start, wait_end;
    bool has_dependent_streams;
};

/* For kernels, copies, calls and frees. */
void free_run_observe(struct free_run *run, const struct model *model, const struct event *event,
                      bool launches_block);

/* How much sooner the work would have ended, in a run without cuprof. */
uint64_t free_run_saving_ns(const struct free_run *run);

void free_run_carry(struct carry *carry, struct free_run *run);
