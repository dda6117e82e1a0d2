#include "report/job/listing.h"

void listing_add(struct arena *arena, struct short_list *listing, const char *item)
{
    if (listing->count++ < LISTED)
        listing->text = listing->text ? arena_format(arena, "%s, %s", listing->text, item) : item;
}

const char *listing_text(struct arena *arena, const struct short_list *listing)
{
    return listing->count > LISTED ? arena_format(arena, "%s and %s more", listing->text,
                                                  COUNT(listing->count - LISTED))
                                   : listing->text;
}

const char *listing_of_ranks(struct arena *arena, const rank_list *ranks)
{
    struct short_list names = {0};

    VEC_EACH(rank, *ranks)
        listing_add(arena, &names, (*rank)->name);
    return listing_text(arena, &names);
}
