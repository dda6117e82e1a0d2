#include "report/job/rank_places.h"

#include <stdlib.h>

/* Less than this share of a rank's time cannot explain its being late. */
enum { LEAST_PER_MILLE = 5 };

static uint64_t key_of(const char *label, const char *kernel)
{
    return XXH3_64bits_withSeed(label, strlen(label), XXH3_64bits(kernel, strlen(kernel)));
}

static void add_place(struct arena *arena, struct rank_summary *summary, struct map *by_key,
                      struct rank_place place)
{
    void **slot = map_slot(by_key, arena, &place.key, sizeof place.key);

    if (!*slot) {
        VEC_PUSH(arena, summary->places, place);
        *slot = (void *)(uintptr_t)summary->places.count;
        return;
    }

    struct rank_place *known = &summary->places.at[(uintptr_t)*slot - 1];

    known->stack = place.ns > known->ns ? place.stack : known->stack;
    known->ns += place.ns;
    known->launches += place.launches;
    known->threads += place.threads;
}

static bool is_own_work(enum activity activity)
{
    switch (activity) {
    case DOING_HOST_CODE:
    case DOING_UNSAMPLED:
    case DOING_FILE_IO:
    case DOING_COMPILING:
    case DOING_SLEEP:
    case DOING_LOCK_WAIT:
    case DOING_PEER_WAIT:
        return true;
    default:
        return false;
    }
}

static void add_host_work(struct arena *arena, struct rank_summary *summary, struct map *by_key,
                          const struct account *account)
{
    VEC_EACH(each, account->entries) {
        const struct entry *entry = *each;

        if (!is_own_work(entry->activity))
            continue;
        summary->rank.recurring.host_ns += entry->recurring_ns;
        if (entry->label)
            add_place(arena, summary, by_key,
                      (struct rank_place){key_of(entry->label, ""), entry->label, entry->stack,
                                          .ns = entry->recurring_ns});
    }
}

static double mean_threads(const struct kernel_time *timed)
{
    double threads = 0;

    VEC_EACH(each, timed->shapes) {
        double launched = (double)(*each)->launches;

        for (size_t axis = 0; axis < 3; axis++)
            launched *= (double)(*each)->record->grid[axis] * (double)(*each)->record->block[axis];
        threads += launched;
    }
    return threads / (double)timed->launches;
}

/* Where only some launches have a stack, those stand for all. */
static void add_kernel(struct arena *arena, struct rank_summary *summary, struct map *by_key,
                       const struct kernel *kernel, const struct kernel_time *timed)
{
    double threads = mean_threads(timed);
    uint64_t launches = 0, ns = 0;

    VEC_EACH(from, timed->stacks) {
        launches += (*from)->launches + (*from)->likely_launches;
        ns += (*from)->ns + (*from)->likely_ns;
    }
    if (!launches)
        add_place(arena, summary, by_key,
                  (struct rank_place){key_of("", kernel->symbol), NULL, NULL, kernel->short_name,
                                      timed->ns, timed->launches,
                                      threads * (double)timed->launches});
    VEC_EACH(from, timed->stacks) {
        const struct stack *stack = (*from)->stack;
        uint64_t own =
            scaled(timed->launches, (*from)->launches + (*from)->likely_launches, launches);

        add_place(arena, summary, by_key,
                  (struct rank_place){key_of(stack->line->label, kernel->symbol),
                                      stack->line->label, stack, kernel->short_name,
                                      scaled(timed->ns, (*from)->ns + (*from)->likely_ns, ns), own,
                                      threads * (double)own});
    }
}

static int by_time(const void *left, const void *right)
{
    const struct rank_place *a = left, *b = right;

    return a->ns != b->ns ? descending(a->ns, b->ns) : descending(a->key, b->key);
}

void rank_places_find(struct arena *arena, struct rank_summary *summary, const struct model *model)
{
    uint64_t least = scaled(summary->rank.active_ns, LEAST_PER_MILLE, 1000);
    struct map by_key = {0};

    add_host_work(arena, summary, &by_key, &model->account);
    VEC_EACH(kernel, model->replay->kernels.list) {
        const struct kernel_time *timed = kernel_times_of(&model->kernels, *kernel);

        if (timed->launches && !(*kernel)->communicates)
            add_kernel(arena, summary, &by_key, *kernel, timed);
    }
    if (summary->places.count)
        qsort(summary->places.at, summary->places.count, sizeof *summary->places.at, by_time);
    while (summary->places.count && summary->places.at[summary->places.count - 1].ns <= least)
        summary->places.count--;
    for (size_t i = 0; i < smaller(summary->places.count, RANK_PLACES); i++)
        summary->rank.longest[i] = summary->places.at[i];
}
