/* Where in its exchanges a process had got to when its trace ended. It takes no notice of a cut. */
#pragma once

#include "report/analyses/analysis.h"

enum { KEPT_STARTS = 16 };

struct communicator_progress {
    uint64_t identity, members;
    uint64_t entered; /* the number of its latest collective */

    uint64_t starts;
    struct record_exchange_start latest[KEPT_STARTS]; /* a ring */
};

struct last_exchanges {
    VEC(struct communicator_progress *) communicators;
    struct map by_identity;
    uint64_t finished_until; /* when the latest finished kernel of NCCL's was launched */
    VEC(struct record_exchange_start) open; /* calls of MPI that have not returned */
};

/* The earliest call that has not returned, or whose kernel has not ended. NULL if there is none. */
const struct record_exchange_start *last_exchanges_unfinished(const struct last_exchanges *last,
                                                              struct replay *replay);

static inline size_t communicator_kept(const struct communicator_progress *communicator)
{
    return smaller(communicator->starts, KEPT_STARTS);
}

extern const struct analysis last_exchanges_analysis;
