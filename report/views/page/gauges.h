/* NVML's readings of each GPU's memory, arithmetic and tensor cores, in the whole run's columns. */
#pragma once

#include "report/views/page/columns.h"

enum { MOST_GAUGED_GPUS = 4 };

struct run_gauges {
    const struct run_columns *columns;
    struct gpu_use use; /* of the second reading, to tell when another process had the GPU */
    size_t count;
    struct gauged_gpu {
        uint64_t device;
        struct gauge_column *sums;
    } gpus[MOST_GAUGED_GPUS];
};

void gauges_observe(struct run_gauges *gauges, struct replay *reading, const struct event *event);

/* As lanes of columns, of which each `merged` are written as one. */
void gauges_write(const struct run_gauges *gauges, size_t merged, struct page *page,
                  struct json *json);
