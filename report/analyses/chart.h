/* The highest level that something reached in each stretch of time, in fixed memory. */
#pragma once

#include "report/util/carry.h"

#include <stdint.h>

/* The most buckets that any view asks for. */
enum { FINE_CHART = 8192 };

struct chart {
    uint64_t width_ns, level;
    size_t count, capacity;
    uint64_t *high;
};

void chart_init(struct chart *chart, struct arena *arena, size_t buckets);
void chart_set(struct chart *chart, uint64_t time, uint64_t level);

/* The highest level in the `index`th of `parts` equal parts of the time up to `end`. */
uint64_t chart_high(const struct chart *chart, uint64_t end, size_t index, size_t parts);

/* The chart that loads may have fewer or more buckets than the one that saved. */
void chart_carry(struct carry *carry, struct chart *chart);
