/*
 * Stretches of the run, added up by what filled them. A gap's length is exact, and samples only
 * divide it: a long gap by its own samples, and short ones by the samples of all that are about as
 * long.
 */
#pragma once

#include "report/analyses/calls.h"
#include "report/symbols/activity.h"

/* Gaps up to 4 us, 16 us, and so on to a second. A longer one is divided alone, as is the first. */
enum { GAP_CLASSES = 10, FIRST_CLASS_NS = 4096, CLASS_RATIO = 4 };

/* When something happened, in a form that can be merged. */
struct occurrences {
    uint64_t first, last;
    uint64_t gaps; /* a bit for each gap that it fell in, chosen by a hash */
};

struct charge {
    enum activity activity;
    const struct stack *stack;
    const struct call_totals *call; /* if it is time inside recorded calls */
    uint64_t thread;
    size_t index;
    uint64_t ns;
    uint64_t first_gap_ns; /* of that, before any GPU work */
    uint64_t brief_ns;     /* of that, in gaps of under a millisecond */
    struct occurrences when;

    /* Until the end: for each class of gap, its samples' weight, and the time of gaps that it
     * ended. */
    uint64_t weight[GAP_CLASSES], ended_ns[GAP_CLASSES];
    uint64_t pending_ns; /* in the gap that is still open */
};

/* A sample in the open gap. `charge` is NULL if it has no stack. */
struct gap_sample {
    uint64_t time, period;
    struct charge *charge;
};

/* A long stretch early in the run, which may turn out to lie before the main loop. */
struct early_part {
    struct charge *charge;
    uint64_t time, ns;
    uint64_t size, weight; /* until the end: its gap's class, or GAP_CLASSES if `ns` is final */
};

struct charges {
    struct arena *arena;
    struct map by_key;
    VEC(struct charge *) list;
    VEC(struct early_part) early; /* in the order in which their gaps ended */
    uint64_t gap;                 /* the number of the open one */
    struct {
        uint64_t ns, weight;
    } classes[GAP_CLASSES];
};

/* `call` may be NULL. Charges that differ only in `thread` are kept apart. */
struct charge *charges_find(struct charges *charges, enum activity activity,
                            const struct stack *stack, const struct call_totals *call,
                            uint64_t thread);
void charges_add(struct charges *charges, struct charge *charge, uint64_t ns, uint64_t time);

/* Shares out `ns` of the open gap. What its samples cannot speak for goes to `otherwise`. */
void charges_divide(struct charges *charges, uint64_t ns, const struct gap_sample *samples,
                    size_t count, struct charge *otherwise, uint64_t time);

/* A charge's part of the gaps of one class, by its samples. */
static inline uint64_t charges_class_ns(const struct charges *charges, const struct charge *charge,
                                        size_t size)
{
    return scaled(charges->classes[size].ns, charge->weight[size], charges->classes[size].weight);
}

/* Anchors every charge. */
void charges_carry(struct carry *carry, struct charges *charges);

/* Divides the short gaps. */
void charges_finish(struct charges *charges);

void occurrences_merge(struct occurrences *sum, const struct occurrences *part);

/* About how many gaps, up to 64. */
unsigned occurrences_gaps(const struct occurrences *when);
