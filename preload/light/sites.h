/*
 * How long each site's work takes, and which of it to time. Any thread may choose; one thread
 * learns. The table has a fixed size, and a race in it can only blur an estimate.
 */
#pragma once

#include "preload/light/work.h"

/* Counts the work, and says whether it is one of the sample. */
bool sites_choose(const struct light_work *work);

/* 0 unless the site's work is now timed only when it is drawn. */
uint32_t sites_settled_mean(const struct light_work *work);

/* For such work, in place of sites_choose. If it returns false, that must decide. */
bool sites_pass_over(uint32_t mean, uint64_t now);

/* A rough duration counts only until a better one comes. */
void sites_learn(const struct light_work *work, uint64_t duration, bool is_rough);

/* 0 if nothing like it has been timed. */
uint64_t sites_estimate(const struct light_work *work);
