#include "report/analyses/busy_stretches.h"

#define CLOCK_DOUBT_NS (20 * NS_PER_US)
#define SHORTEST_UNSEEN_WAIT_NS NS_PER_MS

static uint64_t length_of(const struct busy_stretch *stretch)
{
    return since(stretch->start, stretch->end);
}

/*
 * A host that gets far ahead is held back, by a full queue or a wait for an earlier step. Its own
 * pace shows only until then, and would have kept it gaining on the GPU all through the stretch.
 */
static uint64_t slack_of(const struct busy_stretch *stretch)
{
    if (stretch->last_ahead_ns < stretch->ahead_ns / 2)
        return stretch->last_ahead_ns;
    return larger(stretch->last_ahead_ns,
                  scaled(length_of(stretch), smaller(stretch->ahead_ns, stretch->ahead_after_ns),
                         stretch->ahead_after_ns));
}

/* Not every wait is a call of CUDA's, but work that comes right at the end shows that there was
 * one. */
static uint64_t awaited_ns(const struct busy_stretch *stretch, struct interval wait,
                           const struct gpu_work *next)
{
    enum { PROMPT_PARTS = 4 };

    if (wait.end && wait.end + CLOCK_DOUBT_NS >= stretch->end)
        return since(since(wait.end - wait.start, stretch->last_ahead_ns), slack_of(stretch));
    return stretch->last_ahead_ns >= SHORTEST_UNSEEN_WAIT_NS &&
                   since(stretch->end, next->launched) < stretch->last_ahead_ns / PROMPT_PARTS
               ? slack_of(stretch)
               : 0;
}

void busy_stretches_add(struct busy_stretches *stretches, struct arena *arena,
                        const struct gpu_work *work, struct interval wait)
{
    struct busy_stretch *stretch = SIDE_ENTRY(arena, stretches->by_device, work->device);

    stretches->is_new = work->launched >= stretch->end;
    if (stretches->is_new) {
        stretches->awaited_ns = smaller(length_of(stretch), awaited_ns(stretch, wait, work));
        *stretch = (struct busy_stretch){work->start};
    }
    stretch->end = larger(stretch->end, work->start + work->duration);
    stretch->last_ahead_ns = since(work->launched, stretch->end);
    if (stretch->last_ahead_ns > stretch->ahead_ns + stretch->ahead_ns / 4) {
        stretch->ahead_ns = stretch->last_ahead_ns;
        stretch->ahead_after_ns = length_of(stretch);
    }
}

uint64_t busy_stretches_last_awaited_ns(const struct busy_stretches *stretches, size_t device)
{
    const struct busy_stretch *last = SIDE_READ(stretches->by_device, device);

    return smaller(length_of(last), slack_of(last));
}

void busy_stretches_carry(struct carry *carry, struct busy_stretches *stretches)
{
    CARRY_TABLE(carry, waits.stretches, stretches->by_device, stretch)
        CARRY(carry, busy_stretch, .start = &stretch->start, .end = &stretch->end,
              .last_ahead_ns = &stretch->last_ahead_ns, .ahead_ns = &stretch->ahead_ns,
              .ahead_after_ns = &stretch->ahead_after_ns);
}
