/* Under --steps, a launcher has no steps and needs none, but each rank must have some. */
#pragma once

#include "report/runs/process_order.h"

struct steps_check {
    struct arena arena;
    VEC(struct checked_process {
        struct process_order order;
        const char *complaint; /* NULL if it has steps */
    })
    processes;
    bool has_any;
};

/* In any order, once the process has been read. */
void steps_check_add(struct steps_check *check, const struct replay *replay);

/* Complains of each rank that has none, and forgets the processes. Returns whether all have. */
bool steps_check_ranks(struct steps_check *check);
