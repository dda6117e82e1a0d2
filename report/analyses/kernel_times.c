#include "report/analyses/kernel_times.h"

static void add_launch_stack(struct kernel_times *times, struct replay *replay,
                             struct shape_time *shape, const struct event *event)
{
    const struct stack *stack = replay_stack(replay, event->record->kernel.stack);
    const struct kernel *kernel = event->work.shape->kernel;

    if (!shape->last_stack || shape->last_stack->stack != stack) {
        const uint64_t key[] = {kernel->index, stack->id};
        void **slot = map_slot(&times->stacks, &replay->arena, key, sizeof key);

        if (!*slot) {
            struct launch_stack *added = *slot = ARENA_NEW(&replay->arena, struct launch_stack);

            added->stack = stack;
            VEC_PUSH(&replay->arena, times->by_kernel.at[kernel->index]->stacks, added);
        }
        shape->last_stack = *slot;
    }
    shape->last_stack->launches++;
    shape->last_stack->ns += event->work.duration;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct kernel_times *times = state;
    struct arena *arena = &replay->arena;

    if (!event->counts)
        return;

    struct device_kernels *device = SIDE_ENTRY(arena, times->by_device, work->device);
    struct shape_time *shape = SIDE_ENTRY(arena, times->by_shape, work->shape->index);
    struct kernel_time *kernel = SIDE_ENTRY(arena, times->by_kernel, work->shape->kernel->index);

    times->launches++;
    times->ns += work->duration;
    times->last_launch = larger(times->last_launch, work->launched);
    device->launches++;
    device->ns += work->duration;
    device->running = work->shape->kernel;
    device->running_until = work->start + work->duration;
    if (!shape->launches++) {
        shape->record = work->shape->record;
        VEC_PUSH(arena, kernel->shapes, shape);
    }
    shape->ns += work->duration;
    shape->device = work->device;
    kernel->shortest =
        kernel->launches++ ? smaller(kernel->shortest, work->duration) : work->duration;
    kernel->ns += work->duration;
    kernel->longest = larger(kernel->longest, work->duration);
    kernel->is_graph = event->record->kernel.flags & WORK_WHOLE_GRAPH;
    if (event->record->kernel.stack)
        add_launch_stack(times, replay, shape, event);
}

/* A shape with no grid stands for all those past the limit. */
static void choose_main(struct kernel_time *kernel)
{
    uint64_t most = 0;

    VEC_EACH(shape, kernel->shapes)
        if (!kernel->main_shape || !kernel->main_shape->record->grid[0] ||
            ((*shape)->record->grid[0] && (*shape)->ns > kernel->main_shape->ns))
            kernel->main_shape = *shape;
    VEC_EACH(from, kernel->stacks) {
        if ((*from)->launches > most) {
            most = (*from)->launches;
            kernel->main_stack = (*from)->stack;
        }
    }
}

static void finish(void *state, struct replay *replay)
{
    struct kernel_times *times = state;

    (void)replay;
    VEC_EACH(kernel, times->by_kernel)
        if (*kernel)
            choose_main(*kernel);
}

const struct analysis kernel_times_analysis = {ON(RECORD_KERNEL), observe, .finish = finish};
