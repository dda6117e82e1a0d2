/* Address ranges, sorted once and then searched. */
#pragma once

#include "report/util/arena.h"

#include <stdint.h>

struct span {
    uint64_t start, end;
    void *value;
};

struct spans {
    VEC(struct span) list;
};

void spans_sort(struct spans *spans);

/* The value of the last range that starts at or before `address`, if that range holds it. */
void *spans_find(const struct spans *spans, uint64_t address);
