/* Two runs side by side. Sites and kernels are matched by name, since addresses and lines move. */
#pragma once

#include "report/tables/table.h"

enum metric {
#define METRIC(id, ...) id,
#include "report/tables/metrics.def"
#undef METRIC
    METRICS
};

struct metric_info {
    const char *name;
    enum unit unit;
    enum { SUM, WORST, LEAST } over_processes;
    const char *section, *column;
    const char *const *rows; /* ends with NULL */
};

extern const struct metric_info metric_table[METRICS];

/* A share or another real figure is held in millionths. */
enum { METRIC_SCALE = 1000000 };

/* A metric's value as a figure of its unit. */
struct cell comparison_cell(enum metric metric, uint64_t value);

/* For people: a value, and a change such as "+3 ms (+5.0%)". */
const char *comparison_amount(struct arena *arena, enum metric metric, uint64_t value);
const char *comparison_delta(struct arena *arena, enum metric metric, uint64_t before,
                             uint64_t after);

enum diff_side { BEFORE, AFTER };

/* A site or a kernel, summed over a run's processes; peaks are the worst process's. */
struct change {
    const char *label;
    bool is_kernel;
    bool exists[2];
    uint64_t value[2][METRICS];
};

/* How a run's GPU work was recorded, in any of its processes. */
struct method {
    bool by_events, has_whole_graphs;
    bool hid_graphs; /* it has whole graphs though no option asked for that */
};

/* Begin with zeros, add each run's processes and its job, and finish. */
struct comparison {
    struct arena arena;
    uint64_t total[2][METRICS];
    const char *unknown[2][METRICS]; /* why a total cannot be trusted, or NULL */
    const char *unlike[2]; /* why its kernels cannot be set against the other's, or NULL */
    VEC(struct change *) changes;

    /* For comparison.c alone. */
    struct method methods[2];
    struct map families_by_key, items;
    VEC(struct family *) families;
};

void comparison_add(struct comparison *comparison, enum diff_side side,
                    const struct profile *profile);
void comparison_add_job(struct comparison *comparison, enum diff_side side, const struct job *job);
void comparison_finish(struct comparison *comparison);
