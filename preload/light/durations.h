/*
 * How long each variant's work takes, and which of it to time. Any thread may choose; one thread
 * learns. The table has a fixed size, and a race in it can only blur an estimate.
 */
#pragma once

#include "preload/light/work.h"

/* Counts the work, and says whether it is one of the sample. */
bool durations_choose(const struct light_work *work);

/* A rough duration counts only until a better one comes. */
void durations_learn(const struct light_work *work, uint64_t duration, bool is_rough);

/* How long a piece of timed work waited for the GPU after its launch. */
void durations_learn_wait(uint64_t ns);

/* 0 if nothing like it has been timed. */
uint64_t durations_estimate(const struct light_work *work);
