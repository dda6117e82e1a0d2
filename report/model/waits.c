#include "report/model/model.h"

/* More at once than any program has threads: only a damaged trace gets here. */
enum { MAX_OPEN_WAITS = 1024, SMALLEST_RESENT = 64 << 10 };

static bool is_all_waiting(const struct open_wait *wait)
{
    return wait->api != API_MEMCPY_ASYNC && (!wait->site || wait->is_kept);
}

static void add_waiting(struct host *host, uint64_t start, uint64_t end)
{
    host->waiting_ns += since(larger(start, host->waiting_until), end);
    host->waiting_until = larger(host->waiting_until, end);
}

static void open_wait(struct model *model, struct open_wait wait)
{
    struct host *host = &model->host;

    if (host->waits.count == MAX_OPEN_WAITS)
        return;
    wait.busy_before = gpu_busy_by(model, wait.start);
    /* Where only the overlap with GPU work counts, the length is not known until the end. */
    if (is_all_waiting(&wait))
        add_waiting(host, wait.start, wait.end);
    VEC_PUSH(&model->arena, host->waits, wait);
}

static void note_host_buffer(struct line_copies *copies, const struct record_call *call,
                             bool is_upload)
{
    uint64_t address = is_upload ? call->source : call->target;

    for (size_t i = 0; i < RECENT_HOST_BUFFERS; i++) {
        if (copies->recent[i].address != address || copies->recent[i].bytes != call->bytes)
            continue;
        if (is_upload && call->bytes >= SMALLEST_RESENT)
            transfer_add(&copies->resent, (struct transfer){1, call->bytes, 0});
        return;
    }
    copies->recent[copies->buffers % RECENT_HOST_BUFFERS].address = address;
    copies->recent[copies->buffers++ % RECENT_HOST_BUFFERS].bytes = call->bytes;
    copies->buffer_bytes += call->bytes;
}

void host_on_call(struct model *model, const struct record_call *call)
{
    if (!model_counts(model, call->time))
        return;

    struct line *line = lines_stack(model, call->stack)->line;
    bool is_copy = call->api == API_MEMCPY || call->api == API_MEMCPY_ASYNC;

    if (is_copy && call->bytes) {
        struct line_copies *copies = lines_copies(model, line);

        habits_on_copy(model, call, line);
        /* The arguments do not say which side is the host; the line's earlier copies do. */
        note_host_buffer(copies, call, !lines_transfer(line, COPY_DTOH).count);
    }
    /* An asynchronous copy blocks when its host memory is pageable; a quick one did not. */
    if (call->api != API_MEMCPY_ASYNC || call->duration > 20 * NS_PER_US)
        open_wait(model, (struct open_wait){.start = call->time,
                                            .end = call->time + call->duration,
                                            .path = call->scope,
                                            .api = (enum api)call->api,
                                            .line = line});
}

void host_on_free(struct model *model, const struct record_free *event, const struct block *block)
{
    if (event->api == API_FREE_ASYNC || !event->stack) {
        block->site->allocator_ns += event->duration;
        block->site->driver_ns += block->is_kept ? 0 : event->duration;
        return;
    }
    open_wait(model, (struct open_wait){.start = event->time,
                                        .end = event->time + event->duration,
                                        .path = event->scope,
                                        .api = (enum api)event->api,
                                        .line = lines_stack(model, event->stack)->line,
                                        .site = block->site,
                                        .is_kept = block->is_kept});
}

/* A free is a wait for as long as the GPU was busy, and the allocator's own time for the rest. */
static uint64_t waited_in(struct model *model, const struct open_wait *wait)
{
    uint64_t duration = wait->end - wait->start;
    uint64_t busy = smaller(duration, since(wait->busy_before, gpu_busy_by(model, wait->end)));

    if (is_all_waiting(wait))
        return duration;
    add_waiting(&model->host, wait->start, wait->start + busy);
    if (wait->site) {
        wait->site->allocator_ns += duration - busy;
        wait->site->driver_ns += duration - busy;
    }
    return busy;
}

static void close_wait(struct model *model, const struct open_wait *wait)
{
    struct host *host = &model->host;
    struct line_waits *waits = &wait->line->waits;
    uint64_t waited = waited_in(model, wait);

    model->gpu.is_interrupted = true;
    if (!waited)
        return;
    waits->is_mixed |= waits->count && waits->api != wait->api;
    waits->count++;
    waits->ns += waited;
    waits->api = wait->api;
    waits->allocated_at = wait->site ? wait->site->line : NULL;
    if (gpu_busy_by(model, wait->end) > wait->busy_before)
        host->last_wait = (struct finished_wait){wait->line, wait->end, waited};
    if (wait->path)
        paths_add(model, wait->path, &(struct path_totals){.wait_ns = waited});
}

void host_settle_waits(struct model *model, uint64_t time)
{
    struct host *host = &model->host;

    for (size_t i = host->waits.count; i-- > 0;) {
        if (host->waits.at[i].end > time)
            continue;
        close_wait(model, &host->waits.at[i]);
        host->waits.at[i] = host->waits.at[--host->waits.count];
    }
}
