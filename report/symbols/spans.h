/* Address ranges, sorted once and then searched. */
#pragma once

#include "report/util/arena.h"

#include <stdint.h>

struct address_span {
    uint64_t start, end;
    void *value;
};

struct address_spans {
    VEC(struct address_span) list;
};

void spans_sort(struct address_spans *spans);

/* The value of the last range that starts at or before `address`, if that range holds it. */
void *spans_find(const struct address_spans *spans, uint64_t address);
