#include "report/rules/gpu_pace.h"

#define CLOCK_DOUBT_NS (20 * NS_PER_US)
#define SHORTEST_UNSEEN_WAIT_NS NS_PER_MS

/*
 * A host that gets far ahead is held back, by a full queue or a wait for an earlier step. Its own
 * pace shows only until then, and would have kept it gaining on the GPU all through the stretch.
 */
static uint64_t slack_of(const struct busy_stretch *stretch)
{
    if (stretch->last_ahead_ns < stretch->ahead_ns / 2)
        return stretch->last_ahead_ns;
    return larger(stretch->last_ahead_ns,
                  scaled(since(stretch->start, stretch->end),
                         smaller(stretch->ahead_ns, stretch->ahead_after_ns),
                         stretch->ahead_after_ns));
}

static uint64_t kept_of(const struct busy_stretch *stretch, uint64_t most_ns)
{
    return smaller(smaller(stretch->gain_ns, since(stretch->start, stretch->end)), most_ns);
}

/* Not every wait is a call of CUDA's, but work that comes right at the end shows that there was
 * one. */
static uint64_t awaited_ns(const struct model *model, const struct busy_stretch *stretch,
                           const struct gpu_work *next)
{
    enum { PROMPT_PARTS = 4 };
    const struct finished_wait *wait = &model->waits.preceding;
    uint64_t slack_ns = slack_of(stretch);

    if (wait->line && wait->end + CLOCK_DOUBT_NS >= stretch->end)
        return since(since(wait->duration, stretch->last_ahead_ns), slack_ns);
    return stretch->last_ahead_ns >= SHORTEST_UNSEEN_WAIT_NS &&
                   since(stretch->end, next->launched) < stretch->last_ahead_ns / PROMPT_PARTS
               ? slack_ns
               : 0;
}

void gpu_pace_add(struct gpu_pace *pace, const struct model *model, const struct gpu_work *work,
                  uint64_t gain_ns)
{
    struct busy_stretch *stretch = SIDE_ENTRY(&model->replay->arena, pace->by_device, work->device);
    uint64_t end = work->start + work->duration;

    if (work->launched >= stretch->end) {
        pace->gain_ns += stretch->gain_ns;
        pace->kept_ns += kept_of(stretch, awaited_ns(model, stretch, work));
        *stretch = (struct busy_stretch){work->start};
    }
    stretch->end = larger(stretch->end, end);
    stretch->gain_ns += gain_ns;
    stretch->last_ahead_ns = since(work->launched, stretch->end);
    if (stretch->last_ahead_ns > stretch->ahead_ns + stretch->ahead_ns / 4) {
        stretch->ahead_ns = stretch->last_ahead_ns;
        stretch->ahead_after_ns = since(stretch->start, stretch->end);
    }
}

/* A program waits for its last work. */
double gpu_pace_share(const struct gpu_pace *pace)
{
    uint64_t gain_ns = pace->gain_ns, kept_ns = pace->kept_ns;

    for (size_t device = 0; device < pace->by_device.count; device++) {
        const struct busy_stretch *last = SIDE_READ(pace->by_device, device);

        gain_ns += last->gain_ns;
        kept_ns += kept_of(last, slack_of(last));
    }
    return ratio(kept_ns, gain_ns);
}

void gpu_pace_carry(struct carry *carry, struct gpu_pace *pace)
{
    CARRY(carry, gpu_pace, .gain_ns = &pace->gain_ns, .kept_ns = &pace->kept_ns);
    CARRY_TABLE(carry, gpu_pace.by_device, pace->by_device, stretch)
        CARRY(carry, busy_stretch, .start = &stretch->start, .end = &stretch->end,
              .gain_ns = &stretch->gain_ns, .last_ahead_ns = &stretch->last_ahead_ns,
              .ahead_ns = &stretch->ahead_ns, .ahead_after_ns = &stretch->ahead_after_ns);
}
