/* One screen of `cuprof watch`. */
#pragma once

#include "report/views/views.h"

struct live_sums {
    struct map by_key;
    VEC(struct live_sum *) list;
};

/* The sum of a run's processes at one look. It keeps no pointer into them. Begin with zeros. */
struct live_totals {
    struct arena arena;
    size_t processes, running;
    uint64_t time, launches, busy_ns, moved[2], live[MEMORY_KINDS], hits, misses, idle, lost;
    struct live_sums sites, kernels;
    struct job job; /* knows only where each rank stands */

    /* Of the first. */
    const char *program, *ending;
    bool is_simulated, has_gpu, has_uvm;
};

void live_add(struct live_totals *totals, const struct profile *profile);
void live_finish(struct live_totals *totals);
void live_clear(struct live_totals *totals);

/* What the previous screen saw, so that this one can show rates. */
struct live_history {
    struct arena arena;
    struct map kernels;
    uint64_t time, launches, busy_ns, moved[2];
};

void live_draw(const struct view *view, const struct live_totals *now, struct live_history *history,
               size_t rows);
void live_forget(struct live_history *history);
