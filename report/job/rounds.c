/* How far each rank has got on each communicator, and whether they agree on what they entered. */
#include "report/job/model.h"

static bool differ(const struct entered_call *first, const struct entered_call *second)
{
    bool has_one_size = (first->flags & EXCHANGE_HAS_ONE_SIZE) && first->bytes && second->bytes;

    return strcmp(first->operation, second->operation) != 0 ||
           (has_one_size && first->bytes != second->bytes);
}

static void compare(struct job *job, struct job_communicator *communicator, struct member_call call)
{
    const uint64_t key[] = {call.call.communicator, call.call.sequence};
    void **slot = map_slot(&job->first_to_enter, &job->arena, key, sizeof key);
    const struct member_call *first = *slot;
    struct member_call *unlike = communicator->unlike;

    if (!first) {
        *slot = memcpy(ARENA_NEW(&job->arena, struct member_call), &call, sizeof call);
    } else if (differ(&first->call, &call.call) &&
               (!unlike->rank || call.call.sequence < unlike->call.sequence)) {
        unlike[0] = *first;
        unlike[1] = call;
    }
}

static struct job_communicator *communicator_of(struct job *job, uint64_t identity)
{
    void **slot = map_slot(&job->communicators, &job->arena, &identity, sizeof identity);

    return *slot ? *slot : (*slot = ARENA_NEW(&job->arena, struct job_communicator));
}

static void add(struct job *job, struct rank *rank, const struct rank_summary *summary)
{
    VEC_EACH(joined, summary->communicators) {
        struct job_communicator *communicator = communicator_of(job, joined->identity);

        communicator->size = joined->members;
        VEC_PUSH(&job->arena, communicator->members, (struct job_member){rank, joined->entered});
    }
    VEC_EACH(call, summary->latest_calls)
        compare(job, communicator_of(job, call->communicator), (struct member_call){rank, *call});
}

const struct job_communicator *rounds_communicator(const struct job *job, uint64_t identity)
{
    return identity ? map_find(&job->communicators, &identity, sizeof identity) : NULL;
}

const struct job_analysis rounds_analysis = {add};
