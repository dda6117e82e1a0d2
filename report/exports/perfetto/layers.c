/* What a stream's work was for, as slices around it: its phase, its layers and its operator. */
#include "report/exports/perfetto/parts.h"
#include "report/symbols/operators.h"

#include <inttypes.h>

struct purpose {
    const char *category, *name;
    const struct layer *layer;
    const struct line *line; /* of an operator */
};

/* Outermost first. */
struct purposes {
    VEC(struct purpose) list;
};

struct open_purpose {
    struct purpose purpose;
    uint64_t start, opened_by;
};

struct charted_stream {
    uint64_t track, end;
    VEC(struct open_purpose) open;
};

static void add_layers(struct arena *arena, struct purposes *purposes, const struct layer *layer)
{
    if (!layer)
        return;
    add_layers(arena, purposes, layer_around(layer));
    VEC_PUSH(arena, purposes->list, (struct purpose){"module", layer->label, layer});
}

static const struct purposes *purposes_of(struct perfetto_layers *layers, struct arena *arena,
                                          const struct stack *stack)
{
    void **slot = map_slot(&layers->by_stack, arena, &stack->id, sizeof stack->id);

    if (*slot)
        return *slot;

    struct purposes *purposes = *slot = ARENA_NEW(arena, struct purposes);
    const char *name = stack->phase || stack->line->location.is_framework
                           ? operator_of(arena, &stack->frames)
                           : NULL;

    if (stack->phase)
        VEC_PUSH(arena, purposes->list, (struct purpose){"phase", phase_names[stack->phase]});
    add_layers(arena, purposes, stack->layer);
    if (name)
        VEC_PUSH(arena, purposes->list, (struct purpose){"operator", name, .line = stack->line});
    return purposes;
}

static void close_from(struct charted_stream *stream, struct tracks *tracks, size_t depth)
{
    while (stream->open.count > depth) {
        const struct open_purpose *open = &stream->open.at[--stream->open.count];

        tracks_open(tracks, (struct track_event){"X",
                                                 open->purpose.category,
                                                 open->purpose.name,
                                                 stream->track,
                                                 {open->start, stream->end}});
        if (open->purpose.layer)
            json_text(&tracks->json, "class", open->purpose.layer->class_name);
        if (open->purpose.line)
            json_text(&tracks->json, "site", open->purpose.line->label);
        tracks_close(tracks);
    }
}

static bool is_same(const struct purpose *a, const struct purpose *b)
{
    return a->layer == b->layer && a->line == b->line && strcmp(a->name, b->name) == 0;
}

/*
 * How many open slices go on. The work that began a slice comes again when its layer is called
 * again: that is the next of repeated layers, or else the outermost that it began.
 */
static size_t still_open(const struct charted_stream *stream, const struct purposes *purposes,
                         uint64_t work)
{
    size_t same = 0, again = SIZE_MAX;

    for (; same < smaller(stream->open.count, purposes->list.count) &&
           is_same(&stream->open.at[same].purpose, &purposes->list.at[same]);
         same++) {
        const struct layer *layer = purposes->list.at[same].layer;

        if (stream->open.at[same].opened_by == work &&
            (again == SIZE_MAX || (layer && layer->is_repeated)))
            again = same;
    }
    return smaller(same, again);
}

static struct charted_stream *stream_of(struct perfetto_layers *layers, struct arena *arena,
                                        const struct record_queue *queue)
{
    const uint64_t key[] = {queue->device, queue->stream};
    void **slot = map_slot(&layers->by_stream, arena, key, sizeof key);

    if (!*slot) {
        *slot = ARENA_NEW(arena, struct charted_stream);
        VEC_PUSH(arena, layers->streams, *slot);
    }
    return *slot;
}

void perfetto_on_layer_work(struct perfetto_layers *layers, struct tracks *tracks,
                            struct replay *replay, const struct record *work)
{
    /* Kernels and copies start with the same fields. */
    const struct record_kernel *kernel = &work->kernel;
    const struct record_queue *queue =
        &catalog_get(&replay->catalog, RECORD_QUEUE, kernel->queue)->queue;
    bool is_kernel = work->type == RECORD_KERNEL;
    uint64_t id = !is_kernel      ? work->copy.stack
                  : kernel->stack ? kernel->stack
                                  : kernel->likely_stack;
    const struct stack *stack = replay_stack(replay, id);
    const struct purposes *purposes = purposes_of(layers, &tracks->arena, stack);
    struct charted_stream *stream = stream_of(layers, &tracks->arena, queue);
    uint64_t identity = stack->id ^ (is_kernel ? kernel->shape << 32 : 0);

    /* A kernel may start before the last has ended, and slices must nest. */
    uint64_t start = larger(work->time, stream->end);

    close_from(stream, tracks, still_open(stream, purposes, identity));
    if (purposes->list.count && !stream->track)
        stream->track = tracks_find(tracks, NO_THREAD, "GPU %" PRIu64 " stream %" PRIu64 " model",
                                    queue->device, queue->stream);
    for (size_t i = stream->open.count; i < purposes->list.count; i++)
        VEC_PUSH(&tracks->arena, stream->open,
                 (struct open_purpose){purposes->list.at[i], start, identity});
    stream->end = larger(start, work->time + kernel->duration);
}

void perfetto_end_layers(struct perfetto_layers *layers, struct tracks *tracks)
{
    VEC_EACH(stream, layers->streams)
        close_from(*stream, tracks, 0);
}
