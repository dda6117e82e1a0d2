#include "report/replay/timelines.h"

#include "common/util/clock.h"
#include "report/util/figures.h"

static void extend(struct timeline *timeline, const struct gpu_work *work, enum direction direction,
                   const struct cut *cut)
{
    uint64_t start = larger(work->start, cut->from);
    uint64_t end = smaller(work->start + work->duration, cut->to);

    if (work->is_exchange) {
        timeline->exchanging_until = larger(timeline->exchanging_until, end);
        return;
    }
    timeline->busy_ns += since(larger(start, timeline->busy_until), end);
    timeline->busy_until = larger(timeline->busy_until, end);
    timeline->last_duration = work->duration;
    timeline->last_kernel = work->shape ? work->shape->kernel : NULL;
    timeline->last_direction = direction;
}

void timelines_add(struct timelines *timelines, struct arena *arena, struct gpu_work *work,
                   enum direction direction, const struct cut *cut)
{
    struct timeline **own = &timelines->of_device[work->device];

    if (!*own) {
        *own = ARENA_NEW(arena, struct timeline);
        VEC_PUSH(arena, timelines->used, work->device);
    }
    work->before = **own;
    work->gap =
        work->before.busy_until
            ? since(larger(work->before.busy_until, work->before.exchanging_until), work->start)
            : 0;
    extend(*own, work, direction, cut);
    extend(&timelines->any, work, direction, cut);
}

uint64_t timelines_busy_until(const struct timelines *timelines)
{
    return larger(timelines->any.busy_until, timelines->uncounted_until);
}

uint64_t timeline_busy_by(const struct timeline *timeline, uint64_t time)
{
    return since(since(time, timeline->busy_until), timeline->busy_ns);
}

static void carry_timeline(struct carry *carry, struct timeline *timeline)
{
    CARRY(carry, timeline, .busy_ns = &timeline->busy_ns, .last_duration = &timeline->last_duration,
          .last_kernel = &timeline->last_kernel, .exchanging_until = &timeline->exchanging_until);
    CARRY_BELOW(carry, timeline.busy_until, timeline->busy_until, 2 * TRACE_MAX_AMOUNT);
    CARRY_BELOW(carry, timeline.last_direction, timeline->last_direction, DIRECTIONS + 1);
}

void timelines_carry(struct carry *carry, struct timelines *timelines)
{
    CARRY_PART(carry, totals.any_device, carry_timeline(carry, &timelines->any));
    CARRY_VEC(carry, totals.timelines, timelines->used, device) {
        struct timeline **own =
            &timelines->of_device[CARRY_BELOW(carry, timeline.device, *device, TRACE_MAX_DEVICES)];

        if (!*own)
            *own = ARENA_NEW(carry->arena, struct timeline);
        carry_timeline(carry, *own);
    }
}
