/* Ranks that behave alike: the same kernels and the same ending, and about as much work. */
#include "report/job/model.h"

#include <stdlib.h>

/* A group's busiest rank works at most this much longer than its idlest. */
enum { SPREAD_PERCENT = 25 };

static uint64_t likeness_of(const struct rank *rank, const struct rank_summary *summary)
{
    const uint64_t state[] = {rank->unmet_needs, rank->is_running, rank->has_failed,
                              rank->is_complete};
    uint64_t likeness = XXH3_64bits(state, sizeof state);

    VEC_EACH(kernel, summary->kernels)
        likeness += XXH3_64bits(kernel->symbol, strlen(kernel->symbol));
    return likeness;
}

static void add(struct job *job, struct rank *rank, const struct rank_summary *summary)
{
    (void)job;
    rank->likeness = likeness_of(rank, summary);
}

static uint64_t own_ns(const struct rank *rank)
{
    return rank->busy_ns + rank->recurring.host_ns;
}

static int by_behaviour(const void *left, const void *right)
{
    const struct rank *a = *(struct rank *const *)left, *b = *(struct rank *const *)right;

    return a->likeness != b->likeness ? descending(a->likeness, b->likeness)
           : own_ns(a) != own_ns(b)   ? descending(own_ns(b), own_ns(a))
                                      : descending(b->pid, a->pid);
}

static int by_number(const void *left, const void *right)
{
    const struct rank *a = *(struct rank *const *)left, *b = *(struct rank *const *)right;

    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : descending(b->pid, a->pid);
}

static bool belongs(const struct rank *first, const struct rank *rank)
{
    return rank->likeness == first->likeness &&
           own_ns(rank) - own_ns(first) <=
               larger(scaled(own_ns(first), SPREAD_PERCENT, 100), first->active_ns / 20);
}

static void finish(struct job *job)
{
    rank_list sorted = {0};

    VEC_EACH(rank, job->workers)
        VEC_PUSH(&job->arena, sorted, *rank);
    if (sorted.count)
        qsort(sorted.at, sorted.count, sizeof(struct rank *), by_behaviour);
    for (size_t first = 0, end; first < sorted.count; first = end) {
        for (end = first + 1; end < sorted.count && belongs(sorted.at[first], sorted.at[end]);)
            end++;
        qsort(sorted.at + first, end - first, sizeof(struct rank *), by_number);
        VEC_PUSH(&job->arena, job->groups, (rank_list){sorted.at + first, end - first});
    }
}

const struct job_analysis groups_analysis = {add, finish};
