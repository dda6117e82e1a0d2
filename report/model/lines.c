#include "report/model/model.h"

const char *const api_names[API_COUNT] = {
    "unknown",
    "cudaMalloc",
    "cudaMallocPitch",
    "cudaMallocManaged",
    "cudaMallocHost",
    "cudaMallocAsync",
    "cuMemCreate",
    "cudaFree",
    "cudaFreeHost",
    "cudaFreeAsync",
    "cuMemRelease",
    "cudaMemcpy",
    "cudaMemcpyAsync",
    "cudaMemset",
    "cudaDeviceSynchronize",
    "cudaStreamSynchronize",
    "cudaEventSynchronize",
};
const char *const memory_names[MEMORY_KINDS] = {"device", "managed", "pinned"};
const char *const direction_names[DIRECTIONS] = {"htod", "dtoh", "dtod", "htoh", "peer", "memset"};
const char *const host_memory_names[HOST_MEMORIES] = {NULL, "pageable", "pinned", "managed"};
const char *const uvm_names[UVM_KINDS] = {"htod", "dtoh", "dtod", "cpu-fault", "gpu-fault"};
const char *const cause_names[UVM_CAUSES] = {"unknown",     "prefetch", "fault",
                                             "speculation", "eviction", "access-counters"};
const char *const span_names[SPAN_KINDS] = {"driver", "context", "load", "jit", "cuprof"};

static struct line *line_of(struct model *model, const struct stack *stack)
{
    struct arena *arena = &model->arena;
    struct location location = stacks_locate(arena, &stack->frames);
    const struct frame *frame = location.frame;
    const char *label = location_label(arena, &location);
    /* Labels leave out folders and template arguments; one source line is one line for us too. */
    const char *key =
        frame && frame->file
            ? arena_format(arena, "%s:%u %s", frame->file, frame->line,
                           location.library ? location.library : "")
            : arena_format(arena, "%s %s", frame && frame->module ? frame->module : "", label);
    void **slot = map_text_slot(&model->lines_by_key, arena, key);

    if (!*slot) {
        struct line *line = *slot = ARENA_NEW(arena, struct line);

        *line = (struct line){location, label, stack};
        VEC_PUSH(arena, model->lines, line);
    }
    return *slot;
}

struct stack *lines_stack(struct model *model, uint64_t id)
{
    struct definition *definition = catalog_find(&model->catalog, RECORD_STACK, id);
    struct stack *stack = definition ? definition->derived : &model->no_stack;

    if (!stack) {
        stack = definition->derived = ARENA_NEW(&model->arena, struct stack);
        stack->id = id;
        stack->frames = stacks_resolve(&model->resolver, id);
    }
    if (!stack->line)
        stack->line = line_of(model, stack);
    return stack;
}

struct line_copies *lines_copies(struct model *model, struct line *line)
{
    if (!line->copies)
        line->copies = ARENA_NEW(&model->arena, struct line_copies);
    return line->copies;
}

struct transfer lines_transfer(const struct line *line, enum direction direction)
{
    struct transfer sum = {0};

    for (int host = 0; line->copies && host < HOST_MEMORIES; host++)
        transfer_add(&sum, line->copies->by[direction][host]);
    return sum;
}

const struct stack *lines_known_stack(const struct model *model, uint64_t id)
{
    const struct definition *definition = catalog_find(&model->catalog, RECORD_STACK, id);

    return definition ? definition->derived : model->no_stack.line ? &model->no_stack : NULL;
}
