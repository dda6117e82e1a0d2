#include "report/job/rules/late_work.h"

enum { TIMES_THE_LAUNCHES = 4 };

static enum late_cause cause_at(const struct rank *rank, const struct rank_place *place,
                                const struct place_sum *others)
{
    double slower = ratio(place->ns, others->ns);

    if (!place->kernel)
        return LATE_ON_HOST;
    if (place->launches > TIMES_THE_LAUNCHES * others->launches)
        return LATE_BY_OWN_KERNEL;
    /* Each of these must explain half of the difference. */
    if (place->threads > others->threads * (1 + slower) / 2)
        return LATE_BY_MORE_WORK;
    return rank->throttle && rank->clock_share * (1 + slower) / 2 < 1 ? LATE_BY_CLOCK
                                                                      : LATE_BY_SLOWER_WORK;
}

struct late_work late_work_find(const struct job *job, const struct rank *rank)
{
    struct late_work work = {0};
    uint64_t most = 0;

    for (const struct rank_place *place = rank->longest; place < rank->longest + RANK_PLACES;
         place++) {
        struct place_sum others = places_of_others(job, place);
        uint64_t excess = since(others.ns, place->ns);
        enum late_cause cause = cause_at(rank, place, &others);

        /* On a shared GPU, a kernel's time includes the turns of the other ranks. */
        if (rank->shares_gpu && cause != LATE_ON_HOST && cause != LATE_BY_OWN_KERNEL)
            continue;
        work.own_kernel_ns += cause == LATE_BY_OWN_KERNEL ? excess : 0;
        if (excess > most) {
            most = excess;
            work = (struct late_work){cause, place, others, work.own_kernel_ns};
        }
    }
    return work;
}

const char *late_work_words(struct verdict *verdict, const struct rank *rank,
                            const struct late_work *work)
{
    const struct rank_place *place = work->place;

    if (!place)
        return NULL;

    const char *times = SAY("%s for the others' %s", TIME(place->ns), TIME(work->others.ns));

    switch (work->cause) {
    case LATE_ON_HOST:
        return SAY("its host spends %s in %s", times, place->label);
    case LATE_BY_OWN_KERNEL:
        return SAY("it launches %s %s times from a line where the others launch it %s times, "
                   "which takes %s",
                   place->kernel, COUNT(place->launches), COUNT(work->others.launches),
                   TIME(place->ns));
    case LATE_BY_MORE_WORK:
        return SAY("it gives %s %.1f times their threads, and takes %s", place->kernel,
                   place->threads / work->others.threads, times);
    case LATE_BY_CLOCK:
        return SAY("its GPU ran at %s of its top clock (%s), and %s takes %s",
                   figure_share(rank->clock_share).text, rank->throttle, place->kernel, times);
    default:
        return SAY("the same launches of %s take %s", place->kernel, times);
    }
}
