#include "report/replay/replay.h"

#include "common/trace/folder.h"
#include "report/input/digest.h"
#include "report/util/escape.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* A launch whose record takes longer is named in the header as unfinished. */
#define RECORDS_ARRIVE_WITHIN_NS (500 * NS_PER_MS)

struct replay *replay_of(struct trace_reader *reader, const char *path, const struct cut *cut)
{
    struct replay *replay = memset(checked_realloc(NULL, 1, sizeof *replay), 0, sizeof *replay);

    replay->path = arena_format(&replay->arena, "%s", path);
    replay->reader = reader;
    replay->header = *trace_reader_header(reader);
    replay->catalog.arena = &replay->arena;
    replay->lines.resolver.catalog = &replay->catalog;
    replay->kernels.catalog = &replay->catalog;
    replay->scopes.catalog = &replay->catalog;
    replay->allocations.arena = &replay->arena;
    replay->coverage = coverage_of(cut, replay->header.identity.options & TRACE_STARTS_PAUSED);
    return replay;
}

struct replay *replay_open(const struct source *source, const struct cut *cut)
{
    char error[TRACE_ERROR_SIZE];
    int fd = source_open(source, error);
    struct trace_reader *reader = fd < 0 ? NULL : trace_reader_open(fd, error), *live = NULL;

    if (reader && trace_reader_header(reader)->keeping.log_size) {
        live = reader;
        reader = digest_snapshot(live, error);
    }
    if (!reader) {
        trace_reader_close(live);
        complain("%s: %s", source->path, error);
        return NULL;
    }

    struct replay *replay = replay_of(reader, source->path, cut);

    replay->live = live;
    return replay;
}

static void on_note(struct replay *replay, const struct record_note *note)
{
    enum { MAX_NOTES = 64 };

    replay->has_left_cupti |= note->kind == NOTE_STEPPED_ASIDE;
    if (note->kind == NOTE_STEPPED_ASIDE && !replay_measured(replay, MEASURED_BY_EVENTS))
        replay->stepped_aside_ns = note->time;
    replay->has_merged_streams |= note->kind == NOTE_STREAMS_MERGED;
    if (note->kind == NOTE_GPU_FAULT)
        replay->gpu_fault = catalog_string_or(&replay->catalog, note->text, "an unknown error");
    if (replay->recorded_notes.count < MAX_NOTES)
        VEC_PUSH(&replay->arena, replay->recorded_notes, *note);
}

static void tell(struct replay *replay, const struct event *event)
{
    replay->types_seen |= ON(event->type);
    replay->listener.observe(replay->listener.context, event);
}

static void on_work(struct replay *replay, struct event *event)
{
    const struct record_kernel *kernel = &event->record->kernel;
    const struct record_copy *copy = &event->record->copy;
    bool is_kernel = event->type == RECORD_KERNEL;
    struct gpu_work *work = &event->work;

    replay->recorded_launches += is_kernel && !(kernel->flags & WORK_IN_GRAPH);
    work->start = event->record->time;
    work->duration = is_kernel ? kernel->duration : copy->duration;
    work->launched = since(is_kernel ? kernel->lead : copy->lead, work->start);

    struct interval time = {work->start, work->start + work->duration};

    event->counts = coverage_counts_work(&replay->coverage, work->launched, work->start);
    event->enters = coverage_is_entered(&replay->coverage, work->launched, time);
    if (!event->counts && !event->enters) {
        if (replay->coverage.cut.range)
            replay->timelines.uncounted_until = larger(replay->timelines.uncounted_until, time.end);
        return;
    }

    const struct record_queue *queue =
        &catalog_get(&replay->catalog, RECORD_QUEUE, is_kernel ? kernel->queue : copy->queue)
             ->queue;

    work->device = (unsigned)queue->device;
    work->stream = queue->stream;
    work->thread = queue->thread;
    work->stack = !is_kernel ? copy->stack : kernel->stack ? kernel->stack : kernel->likely_stack;
    work->flags = is_kernel ? kernel->flags : copy->flags;
    replay->sampled_work += (work->flags & (WORK_ESTIMATED | WORK_TIMED_BY_EVENTS)) != 0;
    replay->untimed_work += (work->flags & WORK_ESTIMATED) && !work->duration;
    work->shape = is_kernel ? kernels_shape(&replay->kernels, kernel->shape) : NULL;
    work->is_exchange = work->shape && work->shape->kernel->communicates;
    if (work->shape && work->stack && !work->shape->kernel->line)
        kernels_note_line(work->shape->kernel, replay_stack(replay, work->stack)->line);
    if (work->shape && (work->flags & WORK_HAS_CHILDREN))
        replay->parent_kernel = work->shape->kernel;
    timelines_add(&replay->timelines, &replay->arena, work,
                  is_kernel ? DIRECTIONS : (enum direction)copy->direction, &replay->coverage.cut);
}

static void end_unfreed(struct replay *replay, struct allocation *allocation,
                        const struct record *cause)
{
    allocations_remove(&replay->allocations, allocation);
    tell(replay, &(struct event){EVENT_UNFREED, cause, .allocation = allocation});
}

static void on_alloc(struct replay *replay, struct event *event)
{
    const struct record_alloc *alloc = &event->record->alloc;
    struct allocation *stale = allocations_find(&replay->allocations, alloc->address);

    if (stale)
        end_unfreed(replay, stale, event->record);
    event->counts &= !(alloc->flags & BLOCK_OUTSIDE);
    event->allocation = allocations_add(&replay->allocations, replay_stack(replay, alloc->stack),
                                        alloc, event->counts);
}

static void on_free(struct replay *replay, struct event *event)
{
    const struct record_free *record = &event->record->free;
    struct allocation *allocation = allocations_find(&replay->allocations, record->address);

    event->counts &= !(record->flags & BLOCK_OUTSIDE);
    event->allocation = allocation;
    if (!allocation)
        return;
    allocation->is_kept = record->flags & BLOCK_KEPT;
    if (record->duration < SHORTEST_WAIT_NS || record->api == API_FREE_ASYNC ||
        !allocations_begin_free(&replay->allocations, allocation, record->time + record->duration))
        allocations_remove(&replay->allocations, allocation);
}

static void release_until(struct replay *replay, uint64_t time, const struct record_alloc *next)
{
    for (struct allocation released;
         allocations_release(&replay->allocations, time, next, &released);) {
        struct record record = {EVENT_RELEASED, .time = released.released_at};

        replay->now = larger(replay->now, record.time);
        tell(replay, &(struct event){EVENT_RELEASED, &record, .allocation = &released});
    }
}

static void on_name(struct replay *replay, struct event *event, const char *name)
{
    struct allocation *allocation =
        allocations_find(&replay->allocations, event->record->name.address);

    event->allocation = allocation;
    if (allocation) {
        event->former_site = allocation->site;
        allocation->site = allocations_site(&replay->allocations, allocation->stack,
                                            allocation->site->memory, name);
    }
}

static void on_context_end(struct replay *replay, const struct record *end)
{
    struct allocation *allocation, *next;

    HASH_ITER(hh, replay->allocations.live, allocation, next)
        if (allocation->context == end->context_end.context)
            end_unfreed(replay, allocation, end);
}

static void note_late(struct replay *replay, const struct record *record)
{
    uint64_t duration = record->type == RECORD_KERNEL ? record->kernel.duration
                        : record->type == RECORD_COPY ? record->copy.duration
                        : record->type == RECORD_UVM  ? record->uvm.duration
                        : record->type == RECORD_CALL ? record->call.duration
                        : record->type == RECORD_SPAN ? record->span.duration
                        : record->type == RECORD_FREE ? record->free.duration
                                                      : 0;

    replay->late_events += duration > 0;
    replay->late_ns += smaller(duration, replay->digested_ns - record->time);
}

static HOT void visit(void *context, const struct record *record)
{
    struct replay *replay = context;
    struct event event = {record->type, record};

    if (replay->allocations.freeing.count)
        release_until(replay, record->time, record->type == RECORD_ALLOC ? &record->alloc : NULL);
    replay->now = larger(replay->now, record->time);
    replay->listener.advance(replay->listener.context, record->time);
    if (record->type == RECORD_RANGE)
        coverage_on_range(&replay->coverage, &replay->catalog, &record->range);
    event.counts = coverage_counts(&replay->coverage, record->time);
    if (record->time < replay->digested_ns && event.counts)
        note_late(replay, record);
    switch (record->type) {
    case RECORD_KERNEL:
    case RECORD_COPY:
        on_work(replay, &event);
        break;
    case RECORD_ALLOC:
        on_alloc(replay, &event);
        break;
    case RECORD_FREE:
        on_free(replay, &event);
        break;
    case RECORD_NAME:
        on_name(replay, &event, catalog_string(&replay->catalog, record->name.name));
        break;
    case RECORD_USE:
        event.allocation = allocations_find(&replay->allocations, record->use.address);
        break;
    case RECORD_CONTEXT_END:
        on_context_end(replay, record);
        break;
    case RECORD_WINDOW:
        coverage_on_window(&replay->coverage, &record->window);
        break;
    case RECORD_NOTE:
        on_note(replay, &record->note);
        break;
    default:
        break;
    }
    tell(replay, &event);
}

static enum process_state state_of(const struct trace_header *header)
{
    if (header->progress.finished)
        return STATE_FINISHED;
    return trace_is_alive(header) ? STATE_RUNNING : STATE_ENDED_EARLY;
}

void replay_enter(struct replay *replay, const struct allocation *made)
{
    struct record name = {RECORD_NAME, .name = {made->time, made->address}};
    struct event naming = {RECORD_NAME, &name};

    visit(replay, &(struct record){RECORD_ALLOC, .alloc = {.time = made->time,
                                                           .address = made->address,
                                                           .bytes = made->bytes,
                                                           .stack = made->stack->id,
                                                           .api = made->api,
                                                           .memory = made->site->memory,
                                                           .flags = BLOCK_OUTSIDE,
                                                           .context = made->context,
                                                           .padding = made->extent - made->bytes,
                                                           .device = made->device}});
    if (made->site->name) {
        on_name(replay, &naming, made->site->name);
        tell(replay, &naming);
    }
}

static const char *begin(void *context)
{
    struct replay *replay = context;
    const char *fault =
        replay->catalog.state ? replay->listener.resume(replay->listener.context) : NULL;

    catalog_drop_state(&replay->catalog);
    return fault;
}

void replay_play(struct replay *replay, const struct stream_part *part)
{
    replay->damage = stream_replay(replay->reader, part, &replay->catalog,
                                   &(struct stream_visitor){begin, visit, replay}, &replay->events);
    replay->damage_position = trace_reader_tell(replay->reader);
    replay->is_overtaken = trace_reader_is_overtaken(replay->reader);
}

void replay_update(struct replay *replay)
{
    struct stream_part part = STREAM_WHOLE;
    char error[TRACE_ERROR_SIZE];

    if (replay->damage)
        return;
    if (!trace_reader_refresh(replay->reader, error)) {
        replay->damage = arena_format(&replay->arena, "%s", error);
        return;
    }
    replay->header = *trace_reader_header(replay->reader);
    replay->state = state_of(&replay->header);
    replay->is_cut_short = trace_reader_is_cut(replay->reader);
    part.position = trace_reader_tell(replay->reader);
    replay_play(replay, &part);
    if (replay->live && !replay->damage) {
        trace_reader_close(replay->reader);
        replay->reader = replay->live;
        replay->live = NULL;
    }
    release_until(replay, UINT64_MAX, NULL);
    kernels_name_apart(&replay->kernels);
    replay->end_ns = larger(replay->now, replay->timelines.any.busy_until);

    /* Time for which there are no records would count as time in which nothing happened. */
    if (!replay->is_cut_short && !replay->damage && !replay->header.progress.stopped)
        replay->end_ns = larger(replay->end_ns, replay->header.progress.alive_ns);
}

void replay_close(struct replay *replay)
{
    trace_reader_close(replay->reader);
    trace_reader_close(replay->live);
    replay->reader = replay->live = NULL;
    catalog_drop_state(&replay->catalog);
    allocations_clear(&replay->allocations);
}

void replay_free(struct replay *replay)
{
    replay_close(replay);
    arena_free(&replay->arena);
    free(replay);
}

bool replay_saw_gpu(const struct replay *replay)
{
    bool is_silent = replay->header.progress.launches && !replay->recorded_launches &&
                     !replay->timelines.any.busy_until;

    return replay_measured(replay, MEASURED_GPU) && !is_silent;
}

uint64_t replay_lost_records(const struct replay *replay)
{
    uint64_t lost = 0;

    for (int i = 0; i < LOSS_CLASSES; i++)
        lost += replay->header.progress.lost[i];
    return lost;
}

uint64_t replay_missing_launches(const struct replay *replay)
{
    return since(replay->recorded_launches, replay->header.progress.launches);
}

static bool has_unseen_work(const struct replay *replay)
{
    return replay->parent_kernel || replay->stepped_aside_ns ||
           replay->untimed_work > replay->sampled_work / 50;
}

bool replay_lacks(const struct replay *replay, enum trace_loss what)
{
    return replay->header.progress.lost[what] ||
           (what == LOSS_GPU && (replay_missing_launches(replay) || has_unseen_work(replay))) ||
           (what == LOSS_UVM && replay->has_left_cupti);
}

bool replay_lacks_only_latest_work(const struct replay *replay)
{
    const struct trace_progress *progress = &replay->header.progress;

    return replay_missing_launches(replay) && replay->state != STATE_FINISHED &&
           !replay->is_cut_short && !replay->damage && !progress->stopped &&
           !progress->lost[LOSS_GPU] && !has_unseen_work(replay);
}

uint64_t replay_unrecorded_end_ns(const struct replay *replay)
{
    const struct trace_progress *progress = &replay->header.progress;

    if (!replay_lacks_only_latest_work(replay))
        return 0;

    uint64_t share = scaled(replay->end_ns, replay_missing_launches(replay), progress->launches);
    uint64_t start = smaller(replay->timelines.any.busy_until,
                             since(larger(share, RECORDS_ARRIVE_WITHIN_NS), replay->end_ns));

    if (progress->unfinished_name)
        start = smaller(start, progress->unfinished_ns);
    return since(start, smaller(replay->end_ns, replay->coverage.cut.to));
}

bool replay_has_late_time(const struct replay *replay)
{
    return replay->late_ns > replay_wall_ns(replay) / 1000 ||
           replay->late_events > replay->events / 1000;
}

uint64_t replay_wall_ns(const struct replay *replay)
{
    return replay->coverage.is_limited ? replay->coverage.open_ns : replay->end_ns;
}

const char *replay_ending(struct replay *replay)
{
    const struct trace_progress *progress = &replay->header.progress;
    int code = (int)(progress->ending_code & 0xff);
    static const char *const signals[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
        [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
        [SIGKILL] = "SIGKILL", [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGUSR2] = "SIGUSR2",
        [SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU",
    };

    if (replay->state == STATE_RUNNING)
        return "still running";
    if (progress->ending == ENDING_EXIT)
        return arena_format(&replay->arena, "exit %d", code);
    if (progress->ending != ENDING_SIGNAL)
        return progress->finished == FINISHED_AT_EXEC ? "replaced by exec" : "ended abruptly";
    return code < (int)COUNT_OF(signals) && signals[code]
               ? arena_format(&replay->arena, "killed by %s", signals[code])
               : arena_format(&replay->arena, "killed by signal %d", code);
}

const char *replay_process_name(struct replay *replay)
{
    const struct trace_identity *identity = &replay->header.identity;

    return identity->rank >= 0 ? arena_format(&replay->arena, "rank %d", identity->rank)
                               : arena_format(&replay->arena, "pid %u", identity->pid);
}
