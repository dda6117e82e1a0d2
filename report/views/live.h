/* One screen of `cuprof watch`. */
#pragma once

#include "report/views/views.h"

/* What the previous screen saw, so that this one can show rates. */
struct live_history {
    struct arena arena;
    struct map kernels;
    uint64_t time, launches, busy_ns, moved[2];
};

void live_draw(const struct view *view, struct run *run, struct live_history *history, size_t rows);
void live_forget(struct live_history *history);
