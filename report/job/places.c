/* What the ranks do at each line, so that one can be set against the others. */
#include "report/job/model.h"

static void add(struct job *job, struct rank *rank, const struct rank_summary *summary)
{
    if (!rank->is_active)
        return;
    VEC_EACH(place, summary->places) {
        void **slot = map_slot(&job->places, &job->arena, &place->key, sizeof place->key);
        struct place_sum *sum = *slot ? *slot : (*slot = ARENA_NEW(&job->arena, struct place_sum));

        sum->ns += place->ns;
        sum->launches += place->launches;
        sum->threads += place->threads;
    }
}

struct place_sum places_of_others(const struct job *job, const struct rank_place *place)
{
    const struct place_sum *all = map_find(&job->places, &place->key, sizeof place->key);
    size_t others = job->workers.count - 1;

    if (!all || !others)
        return (struct place_sum){0};
    return (struct place_sum){since(place->ns, all->ns) / others,
                              since(place->launches, all->launches) / others,
                              (all->threads - place->threads) / (double)others};
}

const struct job_analysis places_analysis = {add};
