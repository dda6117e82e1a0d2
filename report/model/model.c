#include "report/model/model.h"

#include "report/input/stream.h"
#include "report/model/contents.h"
#include "report/rules/rules.h"
#include "report/util/escape.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { CHART_BUCKETS = 256 };

/* A live writer shows itself ten times a second; the rest allows for other hosts' clocks. */
#define ALIVE_WITHIN_NS (5 * NS_PER_S)

struct model *model_open(const struct source *source, const struct cut *cut)
{
    char error[TRACE_ERROR_SIZE];
    int fd = source_open(source, error);
    struct trace_reader *reader = fd < 0 ? NULL : trace_reader_open(fd, error);

    if (!reader) {
        complain("%s: %s", source->path, error);
        return NULL;
    }

    struct model *model = memset(checked_realloc(NULL, 1, sizeof *model), 0, sizeof *model);

    model->path = arena_format(&model->arena, "%s", source->path);
    model->reader = reader;
    model->header = *trace_reader_header(reader);
    model->catalog.arena = &model->arena;
    model->resolver.catalog = &model->catalog;
    chart_init(&model->memory.chart, &model->arena, CHART_BUCKETS);
    model->cut = cut ? *cut : (struct cut){0};
    if (!model->cut.to)
        model->cut.to = UINT64_MAX;
    model->window.is_recording = !(model->header.identity.options & TRACE_STARTS_PAUSED);
    model->window.is_open = model->window.is_recording && !model->cut.range;
    model->window.is_limited =
        !model->window.is_open || model->cut.from || model->cut.to != UINT64_MAX;
    return model;
}

bool model_counts(const struct model *model, uint64_t time)
{
    const struct window *window = &model->window;
    size_t low = 0, high = window->ranges.count;

    if (time < model->cut.from || time >= model->cut.to)
        return false;
    if (!model->cut.range)
        return true;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (window->ranges.at[middle].start <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low && time <= window->ranges.at[low - 1].end;
}

static void settle_window(struct model *model, uint64_t time)
{
    struct window *window = &model->window;

    if (window->is_open)
        window->open_ns +=
            since(larger(window->last_change, model->cut.from), smaller(time, model->cut.to));
    window->last_change = time;
    window->is_open = window->is_recording && (!model->cut.range || window->open_ranges);
}

static bool is_named(const char *name, const char *wanted)
{
    const char *colon = strchr(name, ':');

    return strcmp(name, wanted) == 0 || (colon && strcmp(colon + 1, wanted) == 0);
}

static void cut_at_range(struct model *model, const struct record_range *range)
{
    struct window *window = &model->window;
    uint64_t name = catalog_get(&model->catalog, RECORD_SCOPE, range->scope)->scope.name;

    if (!is_named(catalog_string_or(&model->catalog, name, ""), model->cut.range))
        return;
    if (!range->is_end && window->open_ranges++ == 0)
        VEC_PUSH(&model->arena, window->ranges, (struct interval){range->time, UINT64_MAX});
    if (range->is_end && window->open_ranges && --window->open_ranges == 0)
        window->ranges.at[window->ranges.count - 1].end = range->time;
    settle_window(model, range->time);
}

static void on_note(struct model *model, const struct record_note *note)
{
    enum { MAX_NOTES = 64 };

    if (note->kind == NOTE_STEPPED_ASIDE)
        model->stepped_aside_ns = note->time;
    if (note->kind == NOTE_GPU_FAULT)
        model->gpu_fault = catalog_string_or(&model->catalog, note->text, "an unknown error");
    if (model->recorded_notes.count < MAX_NOTES)
        VEC_PUSH(&model->arena, model->recorded_notes, *note);
}

static const struct block *apply(struct model *model, const struct record *event)
{
    switch (event->type) {
    case RECORD_KERNEL:
        gpu_on_kernel(model, &event->kernel);
        break;
    case RECORD_COPY:
        gpu_on_copy(model, &event->copy);
        break;
    case RECORD_ALLOC:
        return memory_on_alloc(model, &event->alloc);
    case RECORD_FREE:
        return memory_on_free(model, &event->free);
    case RECORD_NAME:
        return memory_on_name(model, &event->name);
    case RECORD_UVM:
        return unified_on_event(model, &event->uvm);
    case RECORD_ALLOC_FAILED:
        memory_on_failure(model, &event->alloc_failed);
        break;
    case RECORD_CONTEXT_END:
        memory_on_context_end(model, &event->context_end);
        break;
    case RECORD_POOL:
        savings_on_pool(model, &event->pool);
        break;
    case RECORD_MEMORY_INFO:
        memory_on_info(model, &event->memory_info);
        break;
    case RECORD_USE:
        memory_on_use(model, &event->use);
        break;
    case RECORD_CALL:
        host_on_call(model, &event->call);
        break;
    case RECORD_RANGE:
        if (model->cut.range)
            cut_at_range(model, &event->range);
        paths_on_range(model, &event->range);
        break;
    case RECORD_SPAN:
        startup_on_span(model, &event->span);
        break;
    case RECORD_MODULE_USE:
        startup_on_module_use(model, &event->module_use);
        break;
    case RECORD_HASH:
        contents_on_hash(model, &event->hash);
        break;
    case RECORD_WINDOW:
        model->window.is_recording = event->window.is_open;
        model->window.is_limited |= !event->window.is_open;
        settle_window(model, event->time);
        break;
    case RECORD_NOTE:
        on_note(model, &event->note);
        break;
    case RECORD_SAMPLES:
        samples_on_samples(model, &event->samples);
        break;
    case RECORD_SAMPLE_TOTALS:
        samples_on_totals(model, &event->sample_totals);
        break;
    default:
        break;
    }
    return NULL;
}

static void visit(void *context, const struct record *event)
{
    struct model *model = context;

    if (event->time > model->now)
        model->now = event->time;
    if (model->host.waits.count)
        host_settle_waits(model, event->time);
    if (model->window.is_limited)
        memory_note_peaks(model);

    const struct block *block = apply(model, event);

    if (model->observer)
        model->observer(model->observer_context, model, event, block);
}

static enum process_state state_of(const struct trace_header *header)
{
    const struct trace_identity *identity = &header->identity;
    char host[sizeof identity->host] = "";

    if (header->progress.finished)
        return STATE_FINISHED;
    gethostname(host, sizeof host - 1);

    bool is_gone = header->progress.ending != ENDING_UNKNOWN ||
                   since(identity->started_unix_ns + header->progress.alive_ns,
                         clock_read(CLOCK_REALTIME)) > ALIVE_WITHIN_NS ||
                   (strcmp(host, identity->host) == 0 && (pid_t)identity->pid > 0 &&
                    kill((pid_t)identity->pid, 0) != 0 && errno == ESRCH);

    return is_gone ? STATE_ENDED_EARLY : STATE_RUNNING;
}

void model_update(struct model *model)
{
    char error[TRACE_ERROR_SIZE];

    if (model->damage)
        return;
    if (!trace_reader_refresh(model->reader, error)) {
        model->damage = arena_format(&model->arena, "%s", error);
        return;
    }
    model->header = *trace_reader_header(model->reader);
    model->state = state_of(&model->header);
    model->is_cut_short = trace_reader_is_cut(model->reader);
    model->damage = stream_replay(model->reader, &model->catalog, visit, model, &model->events);
    model->damage_position = trace_reader_tell(model->reader);
    model->end_ns = larger(model->now, model->gpu.all.busy_until);

    /* Time for which there are no records would count as time in which nothing happened. */
    if (!model->is_cut_short && !model->damage && !model->header.progress.stopped)
        model->end_ns = larger(model->end_ns, model->header.progress.alive_ns);
}

static void drop_working_state(struct model *model)
{
    trace_reader_close(model->reader);
    model->reader = NULL;
    memory_drop_blocks(model);
    contents_free(model->contents);
    model->contents = NULL;
}

void model_finish(struct model *model)
{
    settle_window(model, model->end_ns);
    host_settle_waits(model, UINT64_MAX);
    memory_finish(model);
    paths_finish(model);
    gpu_finish(model);
    drop_working_state(model);
    notes_write(model);
    rules_apply(model);
}

void model_free(struct model *model)
{
    if (!model)
        return;
    drop_working_state(model);
    catalog_clear(&model->catalog);
    map_clear(&model->lines_by_key);
    map_clear(&model->memory.sites_by_key);
    map_clear(&model->gpu.by_key);
    map_clear(&model->host.startup.by_name);
    arena_free(&model->arena);
    free(model);
}

uint64_t model_lost_records(const struct model *model)
{
    uint64_t lost = 0;

    for (int i = 0; i < LOSS_CLASSES; i++)
        lost += model->header.progress.lost[i];
    return lost;
}

uint64_t model_missing_launches(const struct model *model)
{
    return since(model->gpu.recorded_launches, model->header.progress.launches);
}

bool model_lacks(const struct model *model, enum trace_loss what)
{
    return model->header.progress.lost[what] ||
           (what == LOSS_GPU && model_missing_launches(model)) ||
           ((what == LOSS_GPU || what == LOSS_UVM) && model->stepped_aside_ns);
}

uint64_t model_wall_ns(const struct model *model)
{
    return model->window.is_limited ? model->window.open_ns : model->end_ns;
}

uint64_t model_active_ns(const struct model *model)
{
    return since(startup_total_ns(model) + startup_own_ns(model), model_wall_ns(model));
}

const char *model_ending(struct model *model)
{
    const struct trace_progress *progress = &model->header.progress;
    int code = (int)(progress->ending_code & 0xff);
    static const char *const signals[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
        [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
        [SIGKILL] = "SIGKILL", [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGUSR2] = "SIGUSR2",
        [SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU",
    };

    if (model->state == STATE_RUNNING)
        return "still running";
    if (progress->ending == ENDING_EXIT)
        return arena_format(&model->arena, "exit %d", code);
    if (progress->ending != ENDING_SIGNAL)
        return "ended abruptly";
    return code < (int)COUNT_OF(signals) && signals[code]
               ? arena_format(&model->arena, "killed by %s", signals[code])
               : arena_format(&model->arena, "killed by signal %d", code);
}
