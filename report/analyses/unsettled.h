/*
 * The time of one kernel, or of all work, around NVML's readings. A reading is late by an unknown
 * part of a period, so it is uncertain how much of that time falls in a stretch of readings.
 */
#pragma once

#include "report/analyses/analysis.h"

/* The delays that are tried are the multiples of a slice. The middle one is taken to be true. */
enum { PERIOD_SLICES = 8, PERIOD_SLICE_NS = GAUGE_PERIOD_NS / PERIOD_SLICES };

struct unsettled {
    uint64_t unread_ns[PERIOD_SLICES]; /* since the last reading. The last slice has no end */
    uint64_t tail_ns[PERIOD_SLICES];   /* what came too late for it, by each delay */
    uint64_t head_ns[PERIOD_SLICES];   /* the same, of the reading before the stretch */
    uint64_t ns;                       /* in the stretch */
};

uint64_t unsettled_unread_ns(const struct unsettled *time);

/*
 * In these, `ns` is the time from the last reading to a new one. A doubt is the most by which
 * another delay would change the time in a stretch.
 */
typedef uint64_t unsettled_step(struct unsettled *time, uint64_t ns);

/* Starts a stretch at the last reading. Returns 0. */
uint64_t unsettled_begin(struct unsettled *time, uint64_t ns);

/* The doubt of a stretch that would hold only the new reading. */
uint64_t unsettled_doubt_alone(struct unsettled *time, uint64_t ns);

/* Adds the new reading to the stretch, and returns the stretch's doubt. */
uint64_t unsettled_extend(struct unsettled *time, uint64_t ns);

void unsettled_carry(struct carry *carry, struct unsettled *time);
