/* Whether a running job has stopped, for `watch`. */
#pragma once

#include "report/views/views.h"

/* Draws the stalled-job finding, if there is one. Returns how many rows that took, at most. */
size_t live_stall_draw(const struct view *view, struct run *run);
