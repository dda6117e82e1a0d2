/* Lists of processes and the like, for a sentence. */
#pragma once

#include "report/job/model.h"

struct short_list {
    const char *text;
    size_t count;
};

enum { LISTED = 8 };

void listing_add(struct arena *arena, struct short_list *listing, const char *item);

/* The first few, and how many more there are. */
const char *listing_text(struct arena *arena, const struct short_list *listing);
const char *listing_of_ranks(struct arena *arena, const rank_list *ranks);
