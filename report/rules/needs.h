/* What a rule can need of a run, and whether a process has it. */
#pragma once

#include "report/analyses/model.h"

/* Of several that are lacking, the first is named. */
enum need {
    NEED_DEEP = 1 << 0,
    NEED_COPY_CONTENTS = 1 << 1, /* of every copy, or of a sample */
    NEED_HOST_SAMPLES = 1 << 2,
    NEED_STREAMS = 1 << 3, /* each told apart */
    NEED_CALLS = 1 << 4,
    NEED_ALL_CALLS = 1 << 5, /* slow ones, polling and dependencies too */
    NEED_UVM = 1 << 6,
    NEED_GPU = 1 << 7,
    NEED_COMPILING = 1 << 8, /* the driver's, of PTX */
    NEED_ALL_GPU_WORK = 1 << 9,
    NEED_ALL_FREES = 1 << 10,    /* to take the lack of a free as evidence */
    NEED_GOOD_END = 1 << 11,     /* the process ran to its end, and exited with 0 */
    NEED_SAMPLED_CODE = 1 << 12, /* PC samples, and the code that they fell in */
    NEED_PRODUCTS = 1 << 16,     /* libraries' calls, and the peaks of the GPUs that ran them */
    NEED_ALL_PRODUCTS = 1 << 17,
    NEED_FORMAT_3 = 1 << 20,  /* for what earlier formats, or their digests, do not have */
    NEED_EXCHANGES = 1 << 24, /* the calls of MPI and NCCL */

    /* To take the lack of a record as an idle GPU. */
    NEED_IDLE_TIME = NEED_GPU | NEED_ALL_GPU_WORK,
    NEEDS_FROM_CUPTI = NEED_UVM | NEED_GPU | NEED_COMPILING,
};

/* Every need that the process does not meet. */
unsigned needs_unmet(const struct model *model);

/* Each of these gives NULL, or a clause that can follow the process's name. */
const char *needs_why_unmet(const struct model *model, unsigned needs);
const char *needs_why_partial(const struct model *model);

/*
 * NULL, or why a run at this level and on this hardware never has one of these, as "needs --deep".
 * A source that should have been there and failed is not such a reason.
 */
const char *needs_why_not_offered(const struct model *model, unsigned needs);
