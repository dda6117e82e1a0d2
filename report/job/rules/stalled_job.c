#include "report/job/listing.h"
#include "report/job/rules/rule.h"

enum { LISTED_PLACES = 3 };

#define STALL_NS (5 * NS_PER_S)

/* With every rank in the same call, a long transfer or a long kernel before it may be all. */
#define STALL_OF_ALL_NS (60 * NS_PER_S)

static uint64_t stuck_ns(const struct rank *rank)
{
    return rank->unfinished.operation ? rank->unfinished_ns : 0;
}

static bool is_stuck(const struct rank *rank)
{
    return stuck_ns(rank) >= STALL_NS;
}

/* A collective tells most, since its members are known. */
static const struct rank *witness_of(const struct job *job)
{
    const struct rank *best = NULL;

    VEC_EACH(each, job->workers) {
        const struct rank *rank = *each;

        if (is_stuck(rank) && (!best || (!!rank->unfinished.sequence == !!best->unfinished.sequence
                                             ? stuck_ns(rank) > stuck_ns(best)
                                             : rank->unfinished.sequence)))
            best = rank;
    }
    return best;
}

struct sides {
    rank_list inside, missing;
    uint64_t untraced; /* members that left no trace, or have never used the communicator */
};

static struct sides sides_of_collective(struct verdict *verdict, const struct job *job,
                                        const struct job_communicator *communicator,
                                        uint64_t sequence)
{
    struct sides sides = {.untraced = since(communicator->members.count, communicator->size)};
    struct map seen = {0};

    VEC_EACH(member, communicator->members) {
        *map_slot(&seen, verdict->arena, &member->rank, sizeof(struct rank *)) = member->rank;
        if (member->entered >= sequence)
            VEC_PUSH(verdict->arena, sides.inside, member->rank);
        else
            VEC_PUSH(verdict->arena, sides.missing, member->rank);
    }
    /* One as large as the job has every rank. */
    VEC_EACH(rank, job->workers) {
        if (communicator->size == job->ranks && sides.untraced && (*rank)->number >= 0 &&
            !map_find(&seen, rank, sizeof(struct rank *))) {
            VEC_PUSH(verdict->arena, sides.missing, *rank);
            sides.untraced--;
        }
    }
    return sides;
}

static struct sides sides_by_state(struct verdict *verdict, const struct job *job)
{
    struct sides sides = {.untraced = job->missing.count};

    VEC_EACH(rank, job->workers) {
        if (is_stuck(*rank))
            VEC_PUSH(verdict->arena, sides.inside, *rank);
        else if ((*rank)->number >= 0)
            VEC_PUSH(verdict->arena, sides.missing, *rank);
    }
    return sides;
}

static const struct stack *stack_of(const struct rank *rank)
{
    return is_stuck(rank) ? rank->unfinished.stack : rank->last_seen_at;
}

static const char *call_words(struct verdict *verdict, const struct entered_call *call)
{
    return SAY("%s%s in %s", call->operation, call->bytes ? SAY(" of %s", BYTES(call->bytes)) : "",
               call->stack->line->label);
}

static const char *where_words(struct verdict *verdict, const struct rank *rank, bool has_ended)
{
    const struct stack *stack = rank->last_seen_at;

    if (is_stuck(rank))
        return SAY("in %s", call_words(verdict, &rank->unfinished));
    if (has_ended)
        return SAY("gone (%s)", rank->ending);
    return stack ? SAY("in %s", stack->line->label) : "at a place that was not sampled";
}

/* The ranks by where they are. The rarest places come first, since the cause is among the few. */
static const char *places_words(struct verdict *verdict, const rank_list *ranks,
                                const struct rank *witness)
{
    VEC(struct crowd {
        const char *where;
        struct short_list names;
    } *)
    crowds = {0};
    struct map by_place = {0};
    const char *words = NULL;

    VEC_EACH(rank, *ranks) {
        bool has_ended =
            !(*rank)->is_running &&
            (witness->is_running || (*rank)->wall_ns + STALL_NS / 2 < witness->wall_ns);
        const char *where = where_words(verdict, *rank, has_ended);
        void **slot = map_text_slot(&by_place, verdict->arena, where);

        if (!*slot)
            VEC_PUSH(verdict->arena, crowds, *slot = ARENA_NEW(verdict->arena, struct crowd));
        ((struct crowd *)*slot)->where = where;
        listing_add(verdict->arena, &((struct crowd *)*slot)->names, (*rank)->name);
    }
    for (size_t shown = 0; shown < smaller(crowds.count, LISTED_PLACES); shown++) {
        struct crowd **rarest = NULL;

        VEC_EACH(crowd, crowds)
            if (*crowd && (!rarest || (*crowd)->names.count < (*rarest)->names.count))
                rarest = crowd;
        if (!rarest)
            break;
        words = SAY("%s%s%s %s %s", words ? words : "", words ? "; " : "",
                    listing_text(verdict->arena, &(*rarest)->names),
                    (*rarest)->names.count > 1 ? "are" : "is", (*rarest)->where);
        *rarest = NULL;
    }
    return crowds.count > LISTED_PLACES
               ? SAY("%s; others are at %s more places", words, COUNT(crowds.count - LISTED_PLACES))
               : words;
}

static struct finding mismatch_of(struct verdict *verdict, const struct member_call unlike[2])
{
    bool is_size = strcmp(unlike[0].call.operation, unlike[1].call.operation) == 0;

    return (struct finding){
        .rank = unlike[1].rank,
        .stack = unlike[1].call.stack,
        .count = 2,
        .title = is_size ? SAY("its ranks entered %s with different sizes", unlike->call.operation)
                         : "its ranks entered different collectives",
        .evidence = SAY("as collective %s of their communicator, %s called %s, and %s called %s",
                        COUNT(unlike->call.sequence), unlike[0].rank->name,
                        call_words(verdict, &unlike[0].call), unlike[1].rank->name,
                        call_words(verdict, &unlike[1].call)),
        .advice = "Make every rank call the same collectives, in the same order and with the same "
                  "size. Look for a branch or a shape that depends on the rank or its data."};
}

/* A missing rank that itself waits for another is not the cause. */
static const struct rank *culprit_of(const struct job *job, const struct sides *sides)
{
    VEC_EACH(rank, sides->missing)
        if (!is_stuck(*rank))
            return *rank;
    VEC_EACH(rank, job->workers)
        if (!is_stuck(*rank) && (*rank)->number >= 0 && !(*rank)->unfinished.operation)
            return *rank;
    return sides->missing.at[0];
}

static struct finding absence_of(struct verdict *verdict, const struct job *job,
                                 struct sides *sides, const struct rank *witness)
{
    const struct rank *culprit = culprit_of(job, sides);
    bool is_listed = false;
    size_t missing = sides->missing.count;

    VEC_EACH(rank, sides->missing)
        is_listed |= *rank == culprit;
    if (!is_listed)
        VEC_PUSH(verdict->arena, sides->missing, (struct rank *)culprit);
    return (struct finding){
        .rank = culprit,
        .stack = stack_of(culprit),
        .count = missing,
        .title = SAY("%s waits for %s%s", witness->unfinished.operation, culprit->name,
                     sides->missing.count > 1 ? SAY(" and %s more", COUNT(sides->missing.count - 1))
                                              : ""),
        .evidence = SAY("%s; %s %s entered %s", places_words(verdict, &sides->missing, witness),
                        listing_of_ranks(verdict->arena, &sides->inside),
                        sides->inside.count > 1 ? "have" : "has",
                        call_words(verdict, &witness->unfinished)),
        .advice = is_stuck(culprit) ? "Make the ranks call these in the same order."
                                    : "Find what keeps this rank there, or why it skips the call."};
}

static struct finding standstill_of(struct verdict *verdict, const struct sides *sides,
                                    const struct rank *witness)
{
    return (struct finding){
        .stack = witness->unfinished.stack,
        .count = sides->inside.count,
        .title = sides->untraced ? SAY("%s waits, and %s of its ranks left no trace of it",
                                       witness->unfinished.operation, COUNT(sides->untraced))
                                 : "every rank waits",
        .evidence = places_words(verdict, &sides->inside, witness),
        .advice = sides->untraced
                      ? "Look at the output of the other ranks."
                      : "Check that each send has its receive, and that not all ranks send or "
                        "receive first. If the calls match, suspect the network."};
}

void stalled_job_rule(struct verdict *verdict, const struct job *job)
{
    const struct rank *witness = witness_of(job);

    if (!witness)
        return;

    const struct entered_call *call = &witness->unfinished;
    const struct job_communicator *communicator = rounds_communicator(job, call->communicator);
    bool is_collective = communicator && call->sequence;
    struct sides sides = is_collective
                             ? sides_of_collective(verdict, job, communicator, call->sequence)
                             : sides_by_state(verdict, job);
    struct finding finding;

    if (communicator && communicator->unlike->rank)
        finding = mismatch_of(verdict, communicator->unlike);
    else if (sides.missing.count)
        finding = absence_of(verdict, job, &sides, witness);
    else if (!is_collective || sides.untraced || stuck_ns(witness) >= STALL_OF_ALL_NS)
        finding = standstill_of(verdict, &sides, witness);
    else
        return;
    finding.title = SAY("The job %s still for %s: %s", witness->is_running ? "has stood" : "stood",
                        TIME(stuck_ns(witness)), finding.title);
    finding.urgency = FATAL;
    verdict_add(verdict, finding);
}
