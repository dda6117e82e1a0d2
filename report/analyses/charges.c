#include "report/analyses/charges.h"

enum { BRIEF_CLASSES = 5, SAMPLES_TO_DIVIDE_ALONE = 4 };

enum { MAX_EARLY_PARTS = 2048 };

#define SHORTEST_EARLY_PART_NS (250 * NS_PER_US)

struct charge *charges_find(struct charges *charges, enum activity activity,
                            const struct stack *stack, const struct call_totals *call,
                            uint64_t thread)
{
    const uint64_t key[] = {activity, stack->id, (uintptr_t)call, thread};
    void **slot = map_slot(&charges->by_key, charges->arena, key, sizeof key);

    if (!*slot) {
        struct charge *charge = *slot = ARENA_NEW(charges->arena, struct charge);

        *charge = (struct charge){activity, stack, call, thread, charges->list.count};
        VEC_PUSH(charges->arena, charges->list, charge);
    }
    return *slot;
}

void occurrences_merge(struct occurrences *sum, const struct occurrences *part)
{
    if (!part->gaps)
        return;
    sum->first = sum->gaps ? smaller(sum->first, part->first) : part->first;
    sum->last = larger(sum->last, part->last);
    sum->gaps |= part->gaps;
}

unsigned occurrences_gaps(const struct occurrences *when)
{
    return (unsigned)__builtin_popcountll(when->gaps);
}

static void note_early(struct charges *charges, const struct early_part *part)
{
    if (!charges->gap)
        part->charge->first_gap_ns += part->ns;
    else if (part->ns + part->weight >= SHORTEST_EARLY_PART_NS &&
             charges->early.count < MAX_EARLY_PARTS && part->charge->stack->id)
        VEC_PUSH(charges->arena, charges->early, *part);
}

void charges_add(struct charges *charges, struct charge *charge, uint64_t ns, uint64_t time)
{
    uint64_t bit = UINT64_C(1) << (charges->gap * UINT64_C(0x9e3779b97f4a7c15) >> 58);

    charge->ns += ns;
    note_early(charges, &(struct early_part){charge, time, ns, GAP_CLASSES});
    occurrences_merge(&charge->when, &(struct occurrences){time, time, bit});
}

static size_t class_of(uint64_t ns)
{
    size_t size = 0;

    for (uint64_t limit = FIRST_CLASS_NS; size < GAP_CLASSES && ns > limit; limit *= CLASS_RATIO)
        size++;
    return size;
}

static void divide_alone(struct charges *charges, uint64_t ns, const struct gap_sample *samples,
                         size_t count, struct charge *otherwise, uint64_t time)
{
    uint64_t seen = 0, so_far = 0, given = 0;

    for (size_t i = 0; i < count; i++)
        seen += samples[i].period;

    /* Samples that fall well short of the gap mean that the sampler was not running throughout. */
    uint64_t spoken_for = seen + seen / 2 >= ns ? ns : seen;

    for (size_t i = 0; i < count; i++) {
        uint64_t due = scaled(spoken_for, so_far += samples[i].period, seen);

        charges_add(charges, samples[i].charge ? samples[i].charge : otherwise, due - given,
                    samples[i].time);
        given = due;
    }
    if (given < ns)
        charges_add(charges, otherwise, ns - given, time);
}

void charges_divide(struct charges *charges, uint64_t ns, const struct gap_sample *samples,
                    size_t count, struct charge *otherwise, uint64_t time)
{
    size_t size = class_of(ns);

    if (size == GAP_CLASSES || !charges->gap ||
        (count >= SAMPLES_TO_DIVIDE_ALONE && size >= BRIEF_CLASSES)) {
        divide_alone(charges, ns, samples, count, otherwise, time);
        return;
    }
    charges->classes[size].ns += ns;
    otherwise->ended_ns[size] += ns;
    charges_add(charges, otherwise, 0, time);
    if (size >= BRIEF_CLASSES)
        note_early(charges, &(struct early_part){otherwise, time, ns, size});
    for (size_t i = 0; i < count; i++) {
        struct charge *charge = samples[i].charge ? samples[i].charge : otherwise;

        charges->classes[size].weight += samples[i].period;
        charge->weight[size] += samples[i].period;
        charges_add(charges, charge, 0, samples[i].time);
        if (size >= BRIEF_CLASSES)
            note_early(charges,
                       &(struct early_part){charge, samples[i].time, 0, size, samples[i].period});
    }
}

void charges_finish(struct charges *charges)
{
    for (size_t size = 0; size < GAP_CLASSES; size++) {
        uint64_t weight = charges->classes[size].weight, so_far = 0, given = 0;

        VEC_EACH(each, charges->list) {
            struct charge *charge = *each;
            uint64_t due =
                weight ? scaled(charges->classes[size].ns, so_far += charge->weight[size], weight)
                       : given + charge->ended_ns[size];

            charge->ns += due - given;
            charge->brief_ns += size < BRIEF_CLASSES ? due - given : 0;
            given = due;
        }
    }
    VEC_EACH(part, charges->early)
        if (part->size < GAP_CLASSES && charges->classes[part->size].weight)
            part->ns = scaled(charges->classes[part->size].ns, part->weight,
                              charges->classes[part->size].weight);
}

_Static_assert(DOING_UNEXPLAINED == 20, "digests hold these numbers, so a new activity goes last");

static void carry_charge(struct carry *carry, struct charges *charges, struct charge *charge)
{
    CARRY_BELOW(carry, charge.activity, charge->activity, ACTIVITIES);
    if (!CARRY(carry, charge, .thread = &charge->thread, .call = &charge->call,
               .stack = &charge->stack))
        return;
    charge = charges_find(charges, charge->activity, charge->stack, charge->call, charge->thread);
    carry_anchor(carry, charge);
    CARRY(carry, charge, .ns = &charge->ns, .brief_ns = &charge->brief_ns,
          .when_first = &charge->when.first, .when_last = &charge->when.last,
          .when_gaps = &charge->when.gaps, .pending_ns = &charge->pending_ns,
          .first_gap_ns = &charge->first_gap_ns);
    CARRY_LIST(carry, charge.classes, i, GAP_CLASSES, GAP_CLASSES, NULL)
        CARRY(carry, charge_class, .weight = &charge->weight[i], .ended_ns = &charge->ended_ns[i]);
}

void charges_carry(struct carry *carry, struct charges *charges)
{
    CARRY(carry, charges, .gap = &charges->gap);
    CARRY_ARRAY(carry, charges.classes, charges->classes, i)
        CARRY(carry, gap_class, .ns = &charges->classes[i].ns,
              .weight = &charges->classes[i].weight);
    CARRY_EACH(carry, charges.list, charges->list, index)
        carry_charge(carry, charges,
                     carry->is_loading ? &(struct charge){0} : charges->list.at[index]);
    CARRY_VEC(carry, charges.early, charges->early, part)
        CARRY(carry, early_part, .time = &part->time, .ns = &part->ns, .size = &part->size,
              .weight = &part->weight, .charge = &part->charge);
}
