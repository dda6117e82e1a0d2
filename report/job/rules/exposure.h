/* The transfers that one change would shorten, and that change. */
#pragma once

#include "report/job/model.h"

enum exposure_cause { EXPOSED_BY_LINE, EXPOSED_BY_DDP, EXPOSED_BY_FSDP };

/* Each figure is one rank's on average, and of the main loop. */
struct exposure {
    enum exposure_cause cause;
    VEC(const struct job_exchange *) exchanges;
    const struct job_exchange *main; /* with the most exposed time */
    uint64_t calls, bytes, steps;
    uint64_t transfer_ns, exposed_ns; /* without waiting for other ranks */
};

struct remedy {
    uint64_t saving_ns;
    const char *advice;
};

/* A framework's exchanges are one cause, whatever their lines. Any other exchange is its own. */
enum exposure_cause exposure_cause_of(const struct job_exchange *exchange);
void exposure_add(struct arena *arena, struct exposure *sum, const struct job *job,
                  const struct job_exchange *exchange);

/* For many small calls in each step. */
struct remedy exposure_merging(const struct exposure *sum);

/* For large ones: moving fewer bytes if the framework can, and else hiding them. */
struct remedy exposure_shortening(const struct exposure *sum, const struct job *job);
