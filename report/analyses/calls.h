/* Time in calls of CUDA and MPI, and in the kernels of NCCL's calls, by call and line. */
#pragma once

#include "report/analyses/analysis.h"
#include "report/replay/callers.h"

struct call_totals {
    const char *name;
    enum api api;
    const struct stack *stack; /* the first at this line */
    size_t index;
    uint64_t count, ns, longest_ns;
};

struct stack_calls {
    uint64_t api, name;
    struct call_totals *totals;
};

struct calls {
    VEC(struct call_totals *) list;
    struct map by_stack, by_line;
    struct callers callers;                /* by the calls' time */
    SIDE_TABLE(struct stack_calls) latest; /* by stack: spares most calls the map */
    const struct call_totals *current;     /* of the event being played; NULL if it is no call */
};

/* As the program wrote it where the stack tells, such as cudaGraphInstantiate. */
const char *calls_name(struct replay *replay, const struct record_call *call);

extern const struct analysis calls_analysis;
