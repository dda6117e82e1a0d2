/* The stages of blame.c's work on one kernel, in their order. Private to it. */
#pragma once

#include "report/analyses/kernel_blame.h"
#include "report/analyses/kernel_times.h"
#include "report/code/causes.h"
#include "report/symbols/inlined.h"

struct stall {
    uint32_t index;
    const char *reason;
    uint64_t count, not_issued;
};

struct inquiry {
    struct kernel_blame *result;
    const struct sass_instruction *code;
    uint32_t count;
    VEC(struct stall) stalls;
    uint64_t samples, *samples_at;
    struct cause_search search;
    struct map lines;
    const struct kernel_time *time;
    struct inlined_calls *inlined;
    struct replay *replay;
    struct arena *scratch;
};

static inline bool is_reason(const struct stall *stall, const char *reason)
{
    return strcmp(stall->reason, reason) == 0;
}

void inquiry_estimate_rates(struct inquiry *inquiry);
void inquiry_find_lines(struct inquiry *inquiry);
void inquiry_blame_stalls(struct inquiry *inquiry);
void inquiry_sum_lines(struct inquiry *inquiry);
