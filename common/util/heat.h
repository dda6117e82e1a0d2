/*
 * A framework runs so much code between two hooks that each finds its own out of the caches. A hook
 * then costs by the lines and pages that it touches, not by its instructions.
 */
#pragma once

/*
 * Runs at every launch, copy or tensor. It takes in its other callees, and lies beside its kind.
 * Callers share it, so that the frequent ones keep it in the cache for the rare ones. The report
 * marks so the longer paths that most records take, where the calls were much of the cost.
 */
#define HOT __attribute__((hot, flatten, noinline))

/* Read by HOT code and seldom written. All such variables share a few lines of one page. */
#define HOT_DATA __attribute__((section("hot_data")))

/* Stays out of its callers, and so does the code that leads to it. */
#define COLD __attribute__((cold, noinline))

/*
 * The processor has forgotten a hook's branches too, and then takes none. So a hot path runs
 * straight on, and these say which way that is.
 */
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define SELDOM(condition) __builtin_expect(!!(condition), 0)
