#include "report/analyses/loader_workers.h"

#include "report/symbols/names.h"

#include <stdlib.h>

/*
 * Workers are sampled in turn, and some fetch while others still start. The first start is over
 * once each has been seen past it, or once one has gone.
 */
static void follow_first_start(struct loader_workers *workers,
                               const struct record_worker_sample *sample)
{
    workers->started_in_a_row =
        sample->stage == WORKER_STARTING ? 0 : workers->started_in_a_row + 1;
    workers->have_started |=
        workers->stage_ns[WORKER_FETCHING] &&
        (workers->started_in_a_row >= sample->workers || sample->workers < workers->latest_count);
    workers->latest_count = sample->workers;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record_worker_sample *sample = &event->record->worker_sample;
    struct loader_workers *workers = state;

    if (!event->counts)
        return;
    workers->stage_ns[sample->stage] += sample->period;
    follow_first_start(workers, sample);
    if (sample->stage == WORKER_STARTING && !workers->have_started)
        workers->first_start_ns += sample->period;
    else
        workers->samples++;
    workers->cores = larger(workers->cores, sample->cores);
    *SIDE_ENTRY(&replay->arena, workers->by_count, sample->workers) += sample->period;
    if (sample->stage != WORKER_FETCHING)
        return;
    workers->runnable_ns += sample->is_runnable ? sample->period : 0;
    workers->cpu_ns += sample->cpu;
    *SIDE_ENTRY(&replay->arena, workers->by_stack, replay_stack(replay, sample->stack)->id) +=
        sample->period;
}

/* Each is NULL if there is none. */
struct worker_frames {
    const struct frame *users, *in_package, *innermost;
};

/* A forked worker's stack goes on into the frames that its parent had, which say nothing of it. */
static struct worker_frames frames_of(const struct stack *stack)
{
    struct worker_frames found = {0};

    FRAMES_EACH(frame, stack->frames) {
        if (frame->function && strcmp(frame->function, "_worker_loop") == 0)
            break;
        if (frame->file && strcmp(frame->file, "<shim>") == 0)
            continue;
        found.innermost = found.innermost ? found.innermost : frame;
        if (frame_is_users(frame)) {
            found.users = frame;
            break;
        }
        if (!found.in_package && owners_package_of(frame).start)
            found.in_package = frame;
    }
    return found;
}

static const char *function_label(struct arena *arena, const struct frame *frame)
{
    struct package_name package = owners_package_of(frame);
    const char *function = frame->function ? frame->function : "code";

    return package.start
               ? arena_format(arena, "%.*s's %s", (int)package.length, package.start, function)
               : arena_format(arena, "%s, %s", function,
                              frame->file ? names_basename(frame->file) : "?");
}

static void add_stack(struct loader_workers *workers, struct arena *arena, struct map *totals,
                      const struct stack *stack, uint64_t ns)
{
    struct worker_frames frames = frames_of(stack);
    const struct frame *library = frames.in_package ? frames.in_package : frames.innermost,
                       *frame = frames.users ? frames.users : library;
    const char *label = frame ? frame_label(arena, frame) : "(no stack)";
    const char *key = arena_format(arena, "%s %s", frame && frame->file ? frame->file : "", label);
    void **slot = map_text_slot(totals, arena, key);
    struct worker_line *line = *slot;

    if (!line) {
        *slot = line = ARENA_NEW(arena, struct worker_line);
        line->label = label;
        VEC_PUSH(arena, workers->lines, line);
    }
    line->ns += ns;
    if (ns > line->heaviest_ns) {
        line->heaviest_ns = ns;
        line->stack = stack;
    }
    if (library == frame)
        return;

    const char *function = function_label(arena, library);

    slot = map_text_slot(totals, arena, arena_format(arena, "%s > %s", key, function));

    uint64_t *below = *slot ? *slot : (*slot = ARENA_NEW(arena, uint64_t));

    if ((*below += ns) > line->hottest_ns) {
        line->hottest_ns = *below;
        line->hottest = function;
    }
}

static int by_time(const void *left, const void *right)
{
    const struct worker_line *a = *(struct worker_line *const *)left,
                             *b = *(struct worker_line *const *)right;

    return a->ns != b->ns ? descending(a->ns, b->ns) : strcmp(a->label, b->label);
}

static void finish(void *state, struct replay *replay)
{
    struct loader_workers *workers = state;
    struct map totals = {0};

    workers->lines.count = workers->count = 0;
    for (size_t count = 0; count < workers->by_count.count; count++)
        if (*SIDE_READ(workers->by_count, count) > *SIDE_READ(workers->by_count, workers->count))
            workers->count = count;
    for (size_t id = 0; id < workers->by_stack.count; id++)
        if (*SIDE_READ(workers->by_stack, id))
            add_stack(workers, &replay->arena, &totals, replay_stack(replay, id),
                      *SIDE_READ(workers->by_stack, id));
    if (workers->lines.count)
        qsort(workers->lines.at, workers->lines.count, sizeof(struct worker_line *), by_time);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct loader_workers *workers = state;

    (void)replay;
    CARRY(carry, loader_workers, .runnable_ns = &workers->runnable_ns, .cpu_ns = &workers->cpu_ns,
          .cores = &workers->cores, .first_start_ns = &workers->first_start_ns,
          .samples = &workers->samples, .have_started = &workers->have_started,
          .started_in_a_row = &workers->started_in_a_row, .latest_count = &workers->latest_count);
    CARRY_ARRAY(carry, loader_workers.by_stage, workers->stage_ns, stage)
        CARRY(carry, sum, .value = &workers->stage_ns[stage]);
    CARRY_SUMS(carry, loader_workers.by_stack, workers->by_stack);
    CARRY_SUMS(carry, loader_workers.by_count, workers->by_count);
}

const struct analysis loader_workers_analysis = {ON(RECORD_WORKER_SAMPLE), observe,
                                                 .finish = finish, .name = "loader workers",
                                                 .carry = carry_state};
