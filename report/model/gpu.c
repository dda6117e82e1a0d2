#include "report/model/model.h"
#include "report/symbols/names.h"

enum { SMALL_COPY = 16 << 10, LARGE_COPY = 1 << 20, KERNEL = -1, KEY_SITE = 1 };

/* A longer gap is the host doing work of its own, which no graph or merged copy would remove. */
#define LAUNCH_GAP_NS (25 * NS_PER_US)
#define TURNAROUND_NS (50 * NS_PER_US)
/* What is left between the kernels of a graph. */
#define GRAPH_GAP_NS (NS_PER_US)

struct kernel *gpu_kernel(struct model *model, uint64_t name)
{
    const char *symbol = catalog_string_or(&model->catalog, name, "(unnamed)");
    struct arena *arena = &model->arena;
    void **slot = map_text_slot(&model->gpu.by_key, arena, symbol);

    if (!*slot) {
        struct kernel *kernel = *slot = ARENA_NEW(arena, struct kernel);

        kernel->symbol = symbol;
        kernel->name = names_demangle(arena, symbol);
        kernel->short_name = names_shorten(arena, kernel->name);
        kernel->shortest = UINT64_MAX;
        VEC_PUSH(arena, model->gpu.kernels, kernel);
    }
    return *slot;
}

struct shape *gpu_shape(struct model *model, uint64_t id)
{
    struct definition *definition = catalog_find(&model->catalog, RECORD_SHAPE, id);

    if (!definition)
        definition = &model->catalog.nothing;
    if (!definition->derived) {
        struct shape *shape = definition->derived = ARENA_NEW(&model->arena, struct shape);

        shape->record = &definition->record.shape;
        shape->kernel = gpu_kernel(model, shape->record->name);
        VEC_PUSH(&model->arena, shape->kernel->shapes, shape);
    }
    return definition->derived;
}

static struct device *device_at(struct model *model, uint64_t ordinal)
{
    struct device **device = &model->gpu.devices[ordinal % TRACE_MAX_DEVICES];

    if (!*device)
        *device = ARENA_NEW(&model->arena, struct device);
    return *device;
}

static void timeline_add(struct timeline *timeline, uint64_t start, uint64_t end)
{
    if (!timeline->busy_until)
        timeline->first_start = start;
    timeline->busy_ns += since(larger(start, timeline->busy_until), end);
    timeline->busy_until = larger(timeline->busy_until, end);
}

uint64_t gpu_busy_by(const struct model *model, uint64_t time)
{
    return since(since(time, model->gpu.all.busy_until), model->gpu.all.busy_ns);
}

/* The host could have been ahead by at most the time that it spent waiting. */
static void blame_wait(struct model *model, uint64_t gap)
{
    const struct gpu *gpu = &model->gpu;
    struct finished_wait *wait = &model->host.last_wait;

    if (!wait->line || wait->end < gpu->all.busy_until)
        return;

    struct line_waits *waits = &wait->line->waits;
    bool needs_results = gpu->last_direction == COPY_DTOH;

    if (gpu->host_touched < gpu->all.busy_until) {
        waits->stalls++;
        waits->idle_ns += gap;
        waits->avoidable_ns +=
            smaller(smaller(gap, wait->duration), needs_results ? TURNAROUND_NS : gap);
    }
    wait->line = NULL;
}

/* Returns the idle time just before this work. */
static uint64_t add_work(struct model *model, struct device *device, uint64_t start,
                         uint64_t duration)
{
    struct gpu *gpu = &model->gpu;
    uint64_t gap = gpu->all.busy_until ? since(gpu->all.busy_until, start) : 0;

    if (gap)
        blame_wait(model, gap);
    timeline_add(&gpu->all, start, start + duration);
    timeline_add(&device->timeline, start, start + duration);
    return gap;
}

static void remember(struct gpu *gpu, int direction, uint64_t duration)
{
    gpu->last_direction = direction;
    gpu->last_duration = duration;
    gpu->is_interrupted = false;
}

static void add_launch_site(struct model *model, struct shape *shape,
                            const struct record_kernel *event)
{
    struct stack *stack = lines_stack(model, event->stack);

    if (!shape->last_site || shape->last_site->stack != stack) {
        /* The leading zero byte keeps this key apart from every kernel's name. */
        const uintptr_t key[] = {KEY_SITE << 8, (uintptr_t)shape->kernel, (uintptr_t)stack};
        void **slot = map_slot(&model->gpu.by_key, &model->arena, key, sizeof key);

        if (!*slot) {
            struct launch_site *site = *slot = ARENA_NEW(&model->arena, struct launch_site);

            site->stack = stack;
            VEC_PUSH(&model->arena, shape->kernel->sites, site);
        }
        shape->last_site = *slot;
    }
    shape->last_site->launches++;
    shape->last_site->ns += event->duration;
}

void gpu_on_kernel(struct model *model, const struct record_kernel *event)
{
    struct gpu *gpu = &model->gpu;
    uint64_t launched = since(event->lead, event->time);

    gpu->recorded_launches += !(event->flags & WORK_IN_GRAPH);
    if (!model_counts(model, launched))
        return;

    uint64_t ordinal = catalog_get(&model->catalog, RECORD_QUEUE, event->queue)->queue.device;
    struct device *device = device_at(model, ordinal);
    struct shape *shape = gpu_shape(model, event->shape);
    struct kernel *kernel = shape->kernel;
    uint64_t gap = add_work(model, device, event->time, event->duration);

    if (gap > GRAPH_GAP_NS && gap <= LAUNCH_GAP_NS && gpu->last_direction == KERNEL &&
        gpu->last_duration <= LAUNCH_GAP_NS && !gpu->is_interrupted && !event->flags) {
        kernel->starved++;
        kernel->starved_ns += gap - GRAPH_GAP_NS;
    }
    remember(gpu, KERNEL, event->duration);
    gpu->launches++;
    gpu->kernel_ns += event->duration;
    gpu->last_launch = larger(gpu->last_launch, launched);
    device->launches++;
    device->kernel_ns += event->duration;
    device->running = kernel;
    device->running_until = event->time + event->duration;
    shape->launches++;
    shape->ns += event->duration;
    shape->device = ordinal;
    kernel->launches++;
    kernel->ns += event->duration;
    kernel->shortest = smaller(kernel->shortest, event->duration);
    kernel->longest = larger(kernel->longest, event->duration);
    kernel->is_graph = event->flags & WORK_WHOLE_GRAPH;
    if (event->stack)
        add_launch_site(model, shape, event);
    if (event->scope)
        paths_add(model, event->scope,
                  &(struct path_totals){.launches = 1, .kernel_ns = event->duration});
}

/* On a shared GPU a blocking copy spends most of its call waiting for its turn. */
static bool follows_own_wait(const struct model *model, const struct line *line, uint64_t launched)
{
    const struct finished_wait *wait = &model->host.last_wait;

    return wait->line == line && since(wait->end, launched) <= TURNAROUND_NS;
}

void gpu_on_copy(struct model *model, const struct record_copy *event)
{
    struct gpu *gpu = &model->gpu;

    if (!model_counts(model, since(event->lead, event->time)))
        return;

    struct transfer copy = {larger(event->count, 1), event->bytes, event->duration};
    struct device *device =
        device_at(model, catalog_get(&model->catalog, RECORD_QUEUE, event->queue)->queue.device);
    struct stack *stack = lines_stack(model, event->stack);
    bool follows_copy = gpu->all.busy_until && gpu->last_direction == (int)event->direction;
    bool is_prompt = follows_own_wait(model, stack->line, since(event->lead, event->time));
    uint64_t gap = add_work(model, device, event->time, event->duration);

    remember(gpu, (int)event->direction, event->duration);
    transfer_add(&gpu->copies[event->direction][event->host], copy);
    if (event->direction == COPY_SET)
        return;

    struct line_copies *line = lines_copies(model, stack->line);

    transfer_add(&line->by[event->direction][event->host], copy);
    transfer_add(&device->copies, copy);
    if (follows_copy && event->bytes <= SMALL_COPY && (is_prompt || gap <= TURNAROUND_NS) &&
        !event->flags)
        transfer_add(&line->mergeable, (struct transfer){1, event->bytes, gap + event->duration});
    if (event->host == HOST_PINNED && event->bytes >= LARGE_COPY && event->direction <= COPY_DTOH)
        transfer_add(&gpu->large_pinned, copy);
    if (event->direction == COPY_PEER) {
        transfer_add(&device_at(model, event->source_device)->sent, copy);
        transfer_add(&device_at(model, event->target_device)->received, copy);
    }
    if (event->scope)
        paths_add(model, event->scope, &(struct path_totals){.copies = copy});
}

void gpu_finish(struct model *model)
{
    VEC_EACH(each, model->gpu.kernels) {
        struct kernel *kernel = *each;
        uint64_t most = 0;

        VEC_EACH(shape, kernel->shapes)
            if (!kernel->main_shape || (*shape)->ns > kernel->main_shape->ns)
                kernel->main_shape = *shape;
        VEC_EACH(site, kernel->sites) {
            if ((*site)->launches > most) {
                most = (*site)->launches;
                kernel->main_stack = (*site)->stack;
            }
        }
    }
}

const char *gpu_running_kernel(const struct model *model, uint64_t ordinal, uint64_t time)
{
    const struct device *device = model->gpu.devices[ordinal % TRACE_MAX_DEVICES];

    return device && device->running && device->running_until >= time ? device->running->short_name
                                                                      : NULL;
}

struct transfer gpu_copies(const struct model *model, enum direction direction)
{
    struct transfer sum = {0};

    for (int host = 0; host < HOST_MEMORIES; host++)
        transfer_add(&sum, model->gpu.copies[direction][host]);
    return sum;
}

bool gpu_is_measured(const struct model *model)
{
    bool is_silent = model->header.progress.launches && !model->gpu.recorded_launches &&
                     !model->gpu.all.busy_until;

    return model_measured(model, MEASURED_GPU) && !is_silent;
}
