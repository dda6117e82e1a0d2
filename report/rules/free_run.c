#include "report/rules/free_run.h"

#include "report/rules/rule.h"

/* A launch that does not block; the pause between queued kernels; a host noticing their end. */
enum { LAUNCH_NS = 2500, HANDOVER_NS = 1200, WAKING_NS = 3000 };

/* A host that has waited for the GPU is no further ahead than the GPU is. */
static void end_wait(struct free_run *run)
{
    uint64_t waited = since(run->wait_start, smaller(run->real_done, run->wait_end));
    uint64_t last_noticed = larger(run->real_done, since(WAKING_NS, run->wait_start));

    run->ahead_ns = smaller(run->ahead_ns + waited, since(run->done, last_noticed));
    run->wait_end = 0;
}

static void begin_wait(struct free_run *run, uint64_t start, uint64_t duration)
{
    if (!run->wait_end)
        run->wait_start = start;
    run->wait_end = larger(run->wait_end, start + duration);
}

static uint64_t place(struct free_run_gpu *gpu, const struct model *model,
                      const struct gpu_work *work, uint64_t launched, bool is_barrier)
{
    uint64_t *lane = &gpu->lanes[work->stream % MAX_LANES];
    uint64_t ready = is_barrier ? gpu->done : larger(*lane, gpu->barrier);
    uint64_t delay = since(larger(work->launched, work->before.busy_until), work->start);
    uint64_t start = work->launched < work->before.busy_until
                         ? larger(launched, ready) + delay
                         : larger(launched + delay, ready + smaller(delay, HANDOVER_NS));

    gpu->packed_until = larger(gpu->packed_until, launched) + rule_packed_ns(model, work);
    *lane =
        smaller(larger(start + work->duration, gpu->packed_until), work->start + work->duration);
    gpu->done = larger(gpu->done, *lane);
    if (is_barrier)
        gpu->barrier = *lane;
    return *lane;
}

static void on_work(struct free_run *run, const struct model *model, const struct gpu_work *work,
                    bool blocks)
{
    uint64_t end = work->start + work->duration;

    /* A trace does not say which work waits for which event, or for which node of a graph. */
    bool is_barrier =
        run->has_dependent_streams || (work->flags & (WORK_ON_LEGACY_STREAM | WORK_IN_GRAPH));

    run->ahead_ns += model->idle.closed.own_ns;
    run->own_ns += model->idle.closed.own_ns;
    run->done =
        larger(run->done, place(SIDE_ENTRY(&model->replay->arena, run->by_device, work->device),
                                model, work, since(run->ahead_ns, work->launched), is_barrier));
    run->real_done = larger(run->real_done, end);
    if (!blocks)
        return;
    run->ahead_ns += since(larger(work->launched + LAUNCH_NS, run->blocked_until), end + WAKING_NS);
    run->blocked_until = larger(run->blocked_until, end + WAKING_NS);
}

void free_run_observe(struct free_run *run, const struct model *model, const struct event *event,
                      bool launches_block)
{
    const struct record *record = event->record;

    run->has_dependent_streams |= event->type == RECORD_CALL && record->call.api == API_STREAM_WAIT;
    if (!event->counts)
        return;
    if (run->wait_end && run->wait_end <= record->time)
        end_wait(run);
    if (event->type == RECORD_CALL && waits_follows_call(&record->call))
        begin_wait(run, record->time, record->call.duration);
    else if (event->type == RECORD_FREE && waits_follows_free(&record->free))
        begin_wait(run, record->time, record->free.duration);
    else if (event->type == RECORD_KERNEL || event->type == RECORD_COPY)
        on_work(run, model, &event->work, launches_block && event->work.shape);
}

uint64_t free_run_saving_ns(const struct free_run *run)
{
    return since(run->done + run->own_ns, run->real_done);
}

void free_run_carry(struct carry *carry, struct free_run *run)
{
    CARRY(carry, free_run, .done = &run->done, .real_done = &run->real_done,
          .ahead_ns = &run->ahead_ns, .blocked_until = &run->blocked_until,
          .wait_start = &run->wait_start, .wait_end = &run->wait_end, .own_ns = &run->own_ns,
          .has_dependent_streams = &run->has_dependent_streams);
    CARRY_TABLE(carry, free_run.by_device, run->by_device, gpu) {
        CARRY(carry, free_run_gpu, .packed_until = &gpu->packed_until, .barrier = &gpu->barrier,
              .done = &gpu->done);
        CARRY_ARRAY(carry, free_run_gpu.lanes, gpu->lanes, lane)
            CARRY(carry, sum, .value = &gpu->lanes[lane]);
    }
}
