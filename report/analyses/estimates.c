#include "report/analyses/estimates.h"

#include <math.h>

/* What is left of the events' bias in each launch, after its correction. */
enum { BIAS_ERROR_NS = 1000 };

static void on_kernel(struct estimates *estimates, struct arena *arena, const struct gpu_work *work)
{
    struct shape_sample *shape = SIDE_ENTRY(arena, estimates->by_shape, work->shape->index);
    double distance = (double)work->duration - shape->mean;

    shape->kernel = work->shape->kernel;
    if (work->flags & WORK_ESTIMATED) {
        shape->estimated++;
        shape->unknown += !work->duration;
        shape->estimated_ns += work->duration;
        return;
    }
    shape->mean += distance / (double)++shape->timed;
    shape->squares += distance * ((double)work->duration - shape->mean);
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct estimates *estimates = state;

    if (!event->counts)
        return;
    if (!(work->flags & (WORK_ESTIMATED | WORK_TIMED_BY_EVENTS)))
        estimates->traced_nodes +=
            (work->flags & WORK_IN_GRAPH) && !(work->flags & WORK_WHOLE_GRAPH);
    else if (work->shape)
        on_kernel(estimates, &replay->arena, work);
    else if (work->flags & WORK_ESTIMATED)
        estimates->estimated_copies++;
    else
        estimates->timed_copies++;
}

/* How much wider than two standard errors a 95% interval is for so few timings: Student's t over 2.
 */
static double widening(uint64_t timed)
{
    static const double t[] = {[2] = 12.7, 4.3, 3.2, 2.8, 2.6, 2.4, 2.4, 2.3, 2.3};

    return timed < COUNT_OF(t) ? t[timed] / 2 : 1;
}

/*
 * Of the sum of the untimed launches. With no spread to go by, that may be off by half. Where they
 * were stretched to fit a wait, the sample does not speak for the difference.
 */
static double variance_of(const struct shape_sample *shape)
{
    double timed = (double)shape->timed, estimated = (double)shape->estimated;
    double total = (double)shape->estimated_ns, stretched = total - shape->mean * estimated;

    if (shape->timed < 2)
        return total * total / 16;
    return fmax(shape->squares / (timed - 1) * estimated * (1 + estimated / timed) *
                    pow(widening(shape->timed), 2),
                stretched * stretched / 4);
}

static uint64_t error_of(double variance, uint64_t launches)
{
    return (uint64_t)fmin(2 * sqrt(variance), (double)TRACE_MAX_AMOUNT) + launches * BIAS_ERROR_NS;
}

static void finish(void *state, struct replay *replay)
{
    struct estimates *estimates = state;
    double variance = 0;

    VEC_EACH(kernel, estimates->by_kernel)
        if (*kernel)
            **kernel = (struct kernel_sample){0};
    estimates->timed = estimates->estimated = estimates->unknown = 0;
    VEC_EACH(each, estimates->by_shape) {
        const struct shape_sample *shape = *each;

        if (!shape || !shape->kernel)
            continue;

        struct kernel_sample *kernel =
            SIDE_ENTRY(&replay->arena, estimates->by_kernel, shape->kernel->index);

        kernel->timed += shape->timed;
        kernel->estimated += shape->estimated;
        kernel->unknown += shape->unknown;
        kernel->variance += variance_of(shape);
        kernel->error_ns =
            kernel->unknown ? 0 : error_of(kernel->variance, kernel->timed + kernel->estimated);
        estimates->timed += shape->timed;
        estimates->estimated += shape->estimated;
        estimates->unknown += shape->unknown;
        variance += variance_of(shape);
    }
    estimates->error_ns =
        estimates->unknown ? 0 : error_of(variance, estimates->timed + estimates->estimated);
}

/* By its bits, so that it comes back unchanged. */
static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct estimates *estimates = state;

    (void)replay;
    CARRY(carry, estimates, .timed_copies = &estimates->timed_copies,
          .estimated_copies = &estimates->estimated_copies,
          .traced_nodes = &estimates->traced_nodes);
    CARRY_TABLE(carry, estimates.by_shape, estimates->by_shape, shape)
        CARRY(carry, estimate, .kernel = &shape->kernel, .timed = &shape->timed,
              .estimated = &shape->estimated, .estimated_ns = &shape->estimated_ns,
              .unknown = &shape->unknown, .mean = &shape->mean, .squares = &shape->squares);
}

const struct analysis estimates_analysis = {ON(RECORD_KERNEL) | ON(RECORD_COPY), observe,
                                            .finish = finish, .name = "estimates",
                                            .carry = carry_state};
