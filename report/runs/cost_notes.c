#include "report/runs/cost_notes.h"

enum { NOTABLE_PERCENT = 5 };

/* What CUPTI adds to each node of a graph on an H100. An H200 pays more than twice that. */
enum { NODE_COST_NS = 400 };

#define LEAST_NOTABLE_NS (10 * NS_PER_MS)

static void note_estimates(struct verdict *verdict, const struct model *model)
{
    const struct estimates *estimates = &model->estimates;
    uint64_t launches = estimates->timed + estimates->estimated;
    uint64_t copies = estimates->timed_copies + estimates->estimated_copies;
    uint64_t unknown = model->replay->untimed_work;
    const char *error =
        estimates->unknown ? " Kernel time is too low, by an unknown amount."
        : launches ? arena_format(&model->replay->arena, " Kernel time is good to about %s.",
                                  TIME(estimates->error_ns))
                   : "";

    verdict_note(verdict,
                 "GPU times are estimates: events timed %s of %s launches and %s of %s copies.%s"
                 " Counts are exact, but a graph is one launch, "
                 "and work that bypasses the driver's public calls is not seen.",
                 COUNT(estimates->timed), COUNT(launches), COUNT(estimates->timed_copies),
                 COUNT(copies), error);
    if (unknown)
        verdict_note(verdict,
                     "%s launches or copies count with no time, since none like them was timed. "
                     "With many streams, CUDA_DEVICE_MAX_CONNECTIONS=32 may let more be timed.",
                     COUNT(unknown));
}

static bool is_notable(uint64_t cost_ns, uint64_t active_ns)
{
    return cost_ns >= LEAST_NOTABLE_NS && cost_ns < active_ns &&
           cost_ns > scaled(active_ns - cost_ns, NOTABLE_PERCENT, 100);
}

/* Set-up can be most of a trial run, and would hide how much slower the real one is. */
static void note_slowdown(struct verdict *verdict, const struct model *model)
{
    const struct steps *steps = &model->steps;
    const char *when = steps->count ? "in its steps" : "while it used the GPU";
    uint64_t all = larger(1, model->kernels.launches);
    uint64_t launches = steps->count ? smaller(steps->launches, all) : all;
    uint64_t calls = steps->count ? steps->delay_ns : model->idle.delay_ns;
    uint64_t nodes = scaled(model->estimates.traced_nodes * NODE_COST_NS, launches, all);
    uint64_t active = smaller(
        model_active_ns(model),
        steps->count ? steps->end_ns - steps->start_ns
                     : since(steps->first_kernel_ns, model->replay->timelines.any.busy_until));

    if (is_notable(nodes, active))
        verdict_note(verdict,
                     "Tracing %s graph nodes slowed this run by roughly %s %s. --graphs whole and "
                     "--light time each graph as one, at almost no cost.",
                     COUNT(model->estimates.traced_nodes), SHARE(nodes, active - nodes), when);
    else if (is_notable(calls + nodes, active))
        verdict_note(
            verdict,
            "cuprof slowed this run by roughly %s %s. --light counts every launch and times "
            "a sample, for far less.",
            SHARE(calls + nodes, active - calls - nodes), when);
}

void cost_notes_write(struct verdict *verdict, const struct model *model)
{
    if (replay_has_estimates(model->replay))
        note_estimates(verdict, model);
    else if (!(model->replay->header.identity.options & TRACE_DEEP))
        note_slowdown(verdict, model);
}
