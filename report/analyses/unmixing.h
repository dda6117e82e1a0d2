/*
 * Tells kernels apart in readings of the whole GPU. A unit's work in an interval is the sum, over
 * the kernels, of their time there by the share at which each keeps it. Three things narrow a share
 * down: a regression, as far as the intervals differ, what is expected of some kernels, and that no
 * share is below 0 or above 1.
 */
#pragma once

#include "report/analyses/gpu_use.h"

/* The leading kernels have a column each. Column 0 is for all other work. */
enum { UNMIXED_COLUMNS = 33 };

struct unmixing;

/* The true share is very likely between `low` and `high`. */
struct share_range {
    double likely, low, high;
};

/* NULL if no interval counts. */
struct unmixing *unmixing_of(struct arena *arena, const struct gpu_use *use);
size_t unmixing_column(const struct unmixing *unmixing, const struct kernel *kernel);

/* A column's ranges, which begin as 0 to 1. The caller may narrow them, and then solve again. */
struct share_range *unmixing_expected(struct unmixing *unmixing, size_t column);

/* What is expected of a gauge is set aside if the readings contradict it. */
void unmixing_solve(struct unmixing *unmixing);

/* These return false if the column is in no interval that was kept. */
bool unmixing_alone(const struct unmixing *unmixing, size_t column,
                    struct share_range shares[GAUGES]);

/* Of the work that ran in the same intervals as the column, less the columns that are left out. */
bool unmixing_around(const struct unmixing *unmixing, size_t column,
                     const bool is_left_out[UNMIXED_COLUMNS], struct share_range shares[GAUGES]);
