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
    if (stretch->last_ahead_ns < stretch->lead.ns / 2)
        return stretch->last_ahead_ns;
    return larger(stretch->last_ahead_ns,
                  scaled(length_of(stretch), smaller(stretch->lead.ns, stretch->lead.after_ns),
                         stretch->lead.after_ns));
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

/*
 * A host that is held back keeps a lead of so many launches, which jumps when the GPU slows down.
 * So a far slower gain than before is taken for the host's own pace only if the next is as slow.
 */
static void follow_lead(struct busy_stretch *stretch)
{
    struct lead now = {stretch->last_ahead_ns, length_of(stretch)};
    struct lead sure = stretch->lead, doubted = stretch->doubted_lead;
    uint64_t greatest = larger(sure.ns, doubted.ns);

    if (now.ns <= greatest + greatest / 4)
        return;

    bool keeps_pace = now.ns >= scaled(sure.ns - sure.ns / 4, now.after_ns, sure.after_ns);
    bool is_as_slow =
        doubted.ns > sure.ns && now.after_ns >= doubted.after_ns + doubted.after_ns / 5;

    if (keeps_pace || is_as_slow)
        stretch->lead = now;
    else
        stretch->doubted_lead = now;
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
    follow_lead(stretch);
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
              .last_ahead_ns = &stretch->last_ahead_ns, .ahead_ns = &stretch->lead.ns,
              .ahead_after_ns = &stretch->lead.after_ns, .doubted_ns = &stretch->doubted_lead.ns,
              .doubted_after_ns = &stretch->doubted_lead.after_ns);
}
