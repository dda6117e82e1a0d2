/* What one process did: its replay, and every analysis of it. Rules and tables only read it. */
#pragma once

#include "report/analyses/account.h"
#include "report/analyses/allocator_costs.h"
#include "report/analyses/estimates.h"
#include "report/analyses/marks.h"
#include "report/analyses/memory.h"
#include "report/analyses/operators.h"
#include "report/analyses/range_totals.h"
#include "report/analyses/regrowth.h"
#include "report/analyses/repeats.h"
#include "report/analyses/reservations.h"
#include "report/analyses/stalls.h"
#include "report/analyses/tensors.h"

struct model {
    struct replay *replay;
    VEC(const char *)
    uncarried; /* analyses and rules that cover only the events after the digest */
    struct startup startup;
    struct kernel_times kernels;
    struct operator_times operators;
    struct tensors tensors;
    struct estimates estimates;
    struct copies copies;
    struct stalls stalls;
    struct memory memory;
    struct reservations reservations;
    struct unified unified;
    struct waits waits;
    struct allocator_costs allocator;
    struct regrowth regrowth;
    struct repeats repeats;
    struct range_totals ranges;
    struct marks marks;
    struct calls calls;
    struct idle idle;
    struct steps steps;
    struct account account;
};

/* `chart_buckets` is 0 for the default. */
void model_init(struct model *model, struct replay *replay, size_t chart_buckets);

/* These pass the call on to each analysis. */
void model_advance(struct model *model, uint64_t time);
void model_observe(struct model *model, const struct event *event);
void model_carry(struct model *model, struct carry *carry, bool has_totals);
void model_finish(struct model *model);
void model_release(struct model *model);

/* Until the first CUDA call, unless that was the program's own work, and then CUDA's start-up. */
uint64_t model_startup_ns(const struct model *model);

/* The time that a saving is measured against: the main loop's, or else all after start-up. */
uint64_t model_active_ns(const struct model *model);
bool model_uses_device(const struct model *model, uint64_t ordinal);
