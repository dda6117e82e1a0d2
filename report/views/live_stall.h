/* Whether a running job has stopped, for `watch`. */
#pragma once

#include "report/views/views.h"

/* Draws the stalled-job finding, if there is one. Returns how many rows that took, at most. */
size_t live_stall_draw(const struct view *view, struct arena *arena, const struct job *job);

/* To a job that began as zeros. */
void live_stall_add(struct job *job, const struct profile *profile);
