#include "report/symbols/spans.h"

#include "report/util/figures.h"

#include <stdlib.h>

static int by_start(const void *left, const void *right)
{
    const struct address_span *a = left, *b = right;

    return a->start != b->start ? descending(b->start, a->start) : descending(b->end, a->end);
}

void spans_sort(struct address_spans *spans)
{
    if (spans->list.count)
        qsort(spans->list.at, spans->list.count, sizeof *spans->list.at, by_start);
}

void *spans_find(const struct address_spans *spans, uint64_t address)
{
    size_t low = 0, high = spans->list.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (spans->list.at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < spans->list.at[low - 1].end ? spans->list.at[low - 1].value : NULL;
}
