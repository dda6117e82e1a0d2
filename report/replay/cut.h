/* The part of a run that a report covers: what was recorded, and of that, what was asked for. */
#pragma once

#include "report/input/catalog.h"

struct cut {
    uint64_t from, to; /* `to` is 0 for the end */
    const char *range;
    bool is_steps; /* of that, only the steady steps, which a first reading has to find */
};

struct interval {
    uint64_t start, end;
};

struct coverage {
    struct cut cut;
    bool is_limited; /* some of the run is left out */
    bool is_recording, is_open;
    uint64_t last_change, open_ns;
    uint64_t open_ranges;
    VEC(struct interval) ranges; /* when the cut's range was open */
};

/* `cut` may be NULL. */
struct coverage coverage_of(const struct cut *cut, bool starts_paused);
void coverage_on_range(struct coverage *coverage, const struct catalog *catalog,
                       const struct record_range *range);
void coverage_on_window(struct coverage *coverage, const struct record_window *window);

/* How much of the run is covered by this time, which must not be before the last change. */
uint64_t coverage_until(const struct coverage *coverage, uint64_t time);

/* Brings `open_ns` up to this time. */
void coverage_settle(struct coverage *coverage, uint64_t time);

/* Whether a host call made at `time` falls inside the cut. */
bool coverage_counts(const struct coverage *coverage, uint64_t time);

/* GPU work belongs to the range that launched it, and to the stretch of time in which it began. */
bool coverage_counts_work(const struct coverage *coverage, uint64_t launched, uint64_t start);

/* Whether work or a call is under way when the cut begins, and is left out only for that reason. */
bool coverage_is_entered(const struct coverage *coverage, uint64_t launched, struct interval time);
