/* One rank's typical step, and the same stretch of other ranks, gathered in another reading. */
#pragma once

#include "report/views/page/columns.h"

struct same_step {
    struct arena *arena;
    const struct profile *leader;
    struct interval step; /* by the leader's clock */

    /* Of the calls that most ranks leave together, the last before the step, or else the first.
     * `end` is 0 if there is none. */
    struct meeting {
        uint64_t communicator, members, ordinal, end;
    } meeting;
    bool trusts_clocks; /* of different hosts, for want of such a call */
    VEC(struct rank_step *) ranks;
};

void same_step_begin(struct same_step *same, struct arena *arena, struct profile *leader,
                     struct interval step);

/* Leaves out a rank in which the step cannot be found. */
void same_step_add(struct same_step *same, struct profile *profile);

/* Nothing, unless it has several ranks. */
void same_step_write(struct page *page, struct json *json, const struct same_step *same);
