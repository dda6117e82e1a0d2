/* Time in CUDA calls, by call and line. */
#pragma once

#include "report/analyses/analysis.h"

struct call_totals {
    const char *name;
    enum api api;
    const struct stack *stack; /* the first at this line */
    uint64_t count, ns, longest_ns;
};

struct calls {
    VEC(struct call_totals *) list;
    struct map by_stack, by_line;
    const struct call_totals *current; /* of the event being played; NULL if it is no call */
};

/* As the program wrote it where the stack tells, such as cudaGraphInstantiate. */
const char *calls_name(struct replay *replay, const struct record_call *call);

extern const struct analysis calls_analysis;
