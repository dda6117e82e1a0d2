/* Two runs side by side. Sites and kernels are matched by name, since addresses and lines move. */
#pragma once

#include "report/runs/run.h"

enum metric {
    M_PEAK_BYTES,
    M_MANAGED_PEAK_BYTES,
    M_PINNED_PEAK_BYTES,
    M_LEAKED_BYTES,
    M_ALLOCATIONS,
    M_BYTES,
    M_FAILURES,
    M_LAUNCHES,
    M_KERNEL_NS,
    M_GPU_BUSY_NS,
    M_COPIES,
    M_COPY_BYTES,
    M_MIGRATED_BYTES,
    M_WAITING_NS,
    M_WALL_NS,
    M_FINDINGS,
    M_STEP_NS,
    M_STEP_IDLE_NS,
    METRICS
};

struct metric_info {
    const char *name;
    enum unit unit;
};

extern const struct metric_info metric_table[METRICS];

enum diff_side { BEFORE, AFTER };

/* A site or a kernel, summed over a run's processes; peaks are the worst process's. */
struct change {
    const char *label;
    bool is_kernel;
    bool exists[2];
    uint64_t value[2][METRICS];
};

struct comparison {
    struct arena arena;
    uint64_t total[2][METRICS];
    const char *unknown[2][METRICS]; /* why a total cannot be trusted, or NULL */
    const char *unlike[2]; /* why its kernels cannot be set against the other's, or NULL */
    VEC(struct change *) changes;
};

void comparison_build(struct comparison *comparison, struct run *before, struct run *after);
