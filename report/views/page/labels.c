#include "report/views/page/labels.h"

#include "report/views/flames.h"
#include "report/views/page/exchange_parts.h"

#include <inttypes.h>

#define SAY(...) arena_format(labels->arena, __VA_ARGS__)

const char *const shade_names[SHADES] = {
    "gpu",       "copy",    "host",   "blocked",     "cuda-call", "communication",
    "rank-wait", "startup", "cuprof", "unexplained", "outside",   "range",
};

static enum shade shade_of(enum activity activity)
{
    for (enum shade shade = 0; shade < SHADES; shade++)
        if (strcmp(shade_names[shade], account_kind(activity)) == 0)
            return shade;
    return SHADE_HOST;
}

static const struct timeline_label *keep(struct timeline_labels *labels,
                                         struct timeline_label label)
{
    return memcpy(ARENA_NEW(labels->arena, struct timeline_label), &label, sizeof label);
}

static const struct timeline_label *at_line(struct timeline_labels *labels, enum shade shade,
                                            const char *name, uint64_t stack_id)
{
    const struct stack *stack = replay_stack(labels->profile->replay, stack_id);

    return keep(labels,
                (struct timeline_label){shade, name,
                                        stack_id ? SAY("at %s", stack->line->label) : NULL, stack});
}

static const struct timeline_label *of_kernel(struct timeline_labels *labels,
                                              const struct record_kernel *record)
{
    struct profile *profile = labels->profile;
    const struct kernel *kernel = kernels_shape(&profile->replay->kernels, record->shape)->kernel;
    const struct stack *usual = record->likely_stack
                                    ? replay_stack(profile->replay, record->likely_stack)
                                    : kernel_times_of(&profile->model.kernels, kernel)->main_stack;
    enum shade shade = kernel->communicates ? SHADE_COMMUNICATION : SHADE_GPU;
    const struct stack *stack =
        record->stack ? replay_stack(profile->replay, record->stack) : usual;
    const char *place =
        stack ? SAY("%sat %s", record->stack ? "" : "probably launched ", stack->line->label)
              : NULL;

    return keep(labels,
                (struct timeline_label){shade, kernel->short_name, place, stack, kernel->name});
}

/* Samples at one line share a label, so that a run of them is one slice. */
static const struct timeline_label *of_sample(struct timeline_labels *labels,
                                              const struct record_host_sample *sample)
{
    const struct stack *stack = replay_stack(labels->profile->replay, sample->stack);
    enum activity activity = activity_of(&stack->frames, (enum host_state)sample->state);

    if (activity == DOING_MPI && exchange_parts_are_at(labels->profile, stack->line))
        activity = DOING_COMMUNICATION;

    const char *leaf = flames_activity_leaf(stack, activity);
    const char *name = SAY("%s: %s", leaf ? leaf : account_words(activity), stack->line->label);
    void **slot = map_text_slot(&labels->by_line, labels->arena, name);

    if (!*slot)
        *slot = (void *)keep(labels, (struct timeline_label){shade_of(activity), name,
                                                             "estimated from samples", stack});
    return *slot;
}

static const struct timeline_label *of_span(struct timeline_labels *labels,
                                            const struct record_span *span)
{
    const char *name = span_names[span->kind];
    const char *what = startup_span_name(labels->profile->replay, span);

    if ((span->name || span->kind == SPAN_LOAD) && strcmp(name, what) != 0)
        name = SAY("%s: %s", name, what);
    return at_line(labels,
                   span->kind == SPAN_OWN   ? SHADE_CUPROF
                   : span->kind == SPAN_JIT ? SHADE_HOST
                                            : SHADE_STARTUP,
                   name, span->stack);
}

static const struct timeline_label *make(struct timeline_labels *labels,
                                         const struct record *record)
{
    struct replay *replay = labels->profile->replay;

    switch (record->type) {
    case RECORD_KERNEL:
        return of_kernel(labels, &record->kernel);
    case RECORD_COPY:
        return at_line(labels, SHADE_COPY, SAY("copy, %s", direction_names[record->copy.direction]),
                       record->copy.stack);
    case RECORD_CALL:
        return at_line(labels,
                       api_is_exchange(record->call.api) ? SHADE_COMMUNICATION : SHADE_CUDA_CALL,
                       calls_name(replay, &record->call), record->call.stack);
    case RECORD_ALLOC:
        return at_line(labels, SHADE_CUDA_CALL, api_names[record->alloc.api], record->alloc.stack);
    case RECORD_FREE:
        return at_line(labels, SHADE_CUDA_CALL, api_names[record->free.api], record->free.stack);
    case RECORD_SPAN:
        return of_span(labels, &record->span);
    case RECORD_MARK:
        return at_line(labels, SHADE_RANGE,
                       catalog_string_or(&replay->catalog, record->mark.name, "(unnamed)"), 0);
    case RECORD_PROGRAM_LOAD:
        return at_line(labels, SHADE_STARTUP, account_words(DOING_PROGRAM_LOAD), 0);
    case RECORD_HOST_SAMPLE:
        return of_sample(labels, &record->host_sample);
    default:
        return at_line(
            labels, SHADE_RANGE,
            catalog_string_or(
                &replay->catalog,
                catalog_get(&replay->catalog, RECORD_SCOPE, record->range.scope)->scope.name,
                "(unnamed)"),
            0);
    }
}

/* All that a record's label depends on. */
struct label_key {
    uint64_t type, stack, what, name;
};

static struct label_key key_of(const struct record *record)
{
    uint64_t type = record->type;

    switch (record->type) {
    case RECORD_KERNEL:
        return (struct label_key){type, record->kernel.stack, record->kernel.shape,
                                  record->kernel.likely_stack};
    case RECORD_COPY:
        return (struct label_key){type, record->copy.stack, record->copy.direction};
    case RECORD_CALL:
        return (struct label_key){type, record->call.stack,
                                  record->call.exchange << 16 | record->call.api,
                                  record->call.name};
    case RECORD_ALLOC:
        return (struct label_key){type, record->alloc.stack, record->alloc.api};
    case RECORD_FREE:
        return (struct label_key){type, record->free.stack, record->free.api};
    case RECORD_SPAN:
        return (struct label_key){type, record->span.stack,
                                  record->span.image << 16 | record->span.flags << 8 |
                                      record->span.kind,
                                  record->span.name};
    case RECORD_HOST_SAMPLE:
        return (struct label_key){type, record->host_sample.stack, record->host_sample.state};
    case RECORD_MARK:
        return (struct label_key){type, 0, record->mark.name};
    case RECORD_RANGE:
        return (struct label_key){type, 0, record->range.scope};
    default:
        return (struct label_key){type};
    }
}

const struct timeline_label *labels_find(struct timeline_labels *labels,
                                         const struct record *record)
{
    struct label_key key = key_of(record);
    void **slot = map_slot(&labels->by_event, labels->arena, &key, sizeof key);

    if (!*slot)
        *slot = (void *)make(labels, record);
    return *slot;
}

const struct timeline_label *labels_find_wait(struct timeline_labels *labels,
                                              const struct record *record)
{
    const struct timeline_label *whole = labels_find(labels, record);
    uintptr_t key = (uintptr_t)whole;
    void **slot = map_slot(&labels->by_event, labels->arena, &key, sizeof key);

    if (!*slot)
        *slot = (void *)keep(
            labels, (struct timeline_label){SHADE_RANK_WAIT,
                                            SAY("waiting for other ranks in %s", whole->name),
                                            whole->detail, whole->stack});
    return *slot;
}

void labels_name_thread(struct timeline_labels *labels, const struct record_thread_name *record)
{
    *map_slot(&labels->thread_names, labels->arena, &record->thread, sizeof record->thread) =
        (void *)catalog_string(&labels->profile->replay->catalog, record->name);
}

const char *labels_thread(struct timeline_labels *labels, uint64_t thread)
{
    const char *given = map_find(&labels->thread_names, &thread, sizeof thread);
    const char *plain = thread == labels->profile->replay->header.identity.pid
                            ? "Main thread"
                            : SAY("Thread %" PRIu64, thread);

    return given ? SAY("%s (%s)", plain, given) : plain;
}

uint64_t labels_number(struct label_numbers *numbers, const struct timeline_label *label)
{
    struct arena *arena = &numbers->page->arena;
    uintptr_t key = (uintptr_t)label;
    void **slot = label ? map_slot(&numbers->by_label, arena, &key, sizeof key) : NULL;

    if (slot && !*slot) {
        VEC_PUSH(arena, numbers->list, label);
        *slot = (void *)(uintptr_t)numbers->list.count;
    }
    return slot ? (uintptr_t)*slot : 0;
}

void labels_write(const struct label_numbers *numbers, struct json *json)
{
    json_open(json, "labels", '[');
    json_null(json, NULL);
    VEC_EACH(label, numbers->list) {
        json_open(json, NULL, '[');
        json_text(json, NULL, shade_names[(*label)->shade]);
        json_number(json, NULL, page_word(numbers->page, (*label)->name));
        json_number(json, NULL, page_word(numbers->page, (*label)->detail));
        json_number(json, NULL, page_stack(numbers->page, (*label)->stack));
        json_number(json, NULL, page_word(numbers->page, (*label)->full_name));
        json_close(json, ']');
    }
    json_close(json, ']');
}
