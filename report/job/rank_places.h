/* Where a rank spends its own time: the host's lines, and each kernel at each line. */
#pragma once

#include "report/job/rank.h"

/* Fills in the summary's places, and the rank's `longest` and `recurring.host_ns`. */
void rank_places_find(struct arena *arena, struct rank_summary *summary, const struct model *model);
