/* A rank's exchanges with the others, and how far it had got in them. */
#pragma once

#include "report/job/rank.h"

void rank_exchanges_find(struct arena *arena, struct rank_summary *summary,
                         const struct model *model);

/* Only how far it has got. The model need not have finished. */
void rank_exchanges_locate(struct arena *arena, struct rank_summary *summary,
                           const struct model *model);
