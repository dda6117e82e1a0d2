#include "report/analyses/kernel_times.h"

static struct launch_stack *launches_from(struct kernel_times *times, struct arena *arena,
                                          size_t kernel, const struct stack *stack)
{
    const uint64_t key[] = {kernel, stack->id};
    void **slot = map_slot(&times->stacks, arena, key, sizeof key);

    if (!*slot) {
        struct launch_stack *added = *slot = ARENA_NEW(arena, struct launch_stack);

        added->stack = stack;
        VEC_PUSH(arena, times->by_kernel.at[kernel]->stacks, added);
    }
    return *slot;
}

static void add_launch_stack(struct kernel_times *times, struct replay *replay,
                             struct shape_time *shape, const struct event *event)
{
    const struct stack *stack = replay_stack(replay, event->record->kernel.stack);

    if (!shape->last_stack || shape->last_stack->stack != stack)
        shape->last_stack =
            launches_from(times, &replay->arena, event->work.shape->kernel->index, stack);
    shape->last_stack->launches++;
    shape->last_stack->ns += event->work.duration;
}

static void add_likely_launch(struct kernel_times *times, struct shape_time *shape,
                              const struct gpu_work *work)
{
    const uint64_t key[] = {work->shape->kernel->index, work->stack};

    if (!shape->last_stack || shape->last_stack->stack->id != work->stack)
        shape->last_stack = map_find(&times->stacks, key, sizeof key);
    if (shape->last_stack) {
        shape->last_stack->likely_launches++;
        shape->last_stack->likely_ns += work->duration;
    }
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
    else if (work->stack)
        add_likely_launch(times, shape, work);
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

static void carry_kernel(struct carry *carry, struct kernel_times *times, size_t index)
{
    struct kernel_time *kernel = times->by_kernel.at[index];

    CARRY(carry, kernel_time, .launches = &kernel->launches, .ns = &kernel->ns,
          .shortest = &kernel->shortest, .longest = &kernel->longest,
          .is_graph = &kernel->is_graph);
    CARRY_EACH(carry, kernel_time.stacks, kernel->stacks, place) {
        const struct stack *stack = carry->is_loading ? NULL : kernel->stacks.at[place]->stack;

        if (!CARRY(carry, launch_stack, .stack = &stack))
            continue;

        struct launch_stack *from = launches_from(times, carry->arena, index, stack);

        CARRY(carry, launch_stack, .launches = &from->launches, .ns = &from->ns,
              .likely_launches = &from->likely_launches, .likely_ns = &from->likely_ns);
    }
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct kernel_times *times = state;

    CARRY(carry, kernel_times, .launches = &times->launches, .ns = &times->ns,
          .last_launch = &times->last_launch);
    CARRY_TABLE(carry, kernel_times.by_kernel, times->by_kernel, kernel)
        carry_kernel(carry, times, kernel_index);
    CARRY_TABLE(carry, kernel_times.by_shape, times->by_shape, shape) {
        CARRY(carry, shape_time, .launches = &shape->launches, .ns = &shape->ns,
              .device = &shape->device);
        if (carry->is_loading &&
            carry_check(carry, shape_index < replay->kernels.shape_list.count)) {
            const struct shape *known = replay->kernels.shape_list.at[shape_index];
            struct kernel_time *kernel =
                SIDE_ENTRY(carry->arena, times->by_kernel, known->kernel->index);

            shape->record = known->record;
            VEC_PUSH(carry->arena, kernel->shapes, shape);
        }
    }
    VEC_EACH(kernel, times->by_kernel)
        carry_check(carry, !*kernel || !(*kernel)->launches || (*kernel)->shapes.count);
    CARRY_TABLE(carry, kernel_times.by_device, times->by_device, device)
        CARRY(carry, device_kernels, .launches = &device->launches, .ns = &device->ns,
              .running_until = &device->running_until, .running = &device->running);
}

const struct analysis kernel_times_analysis = {ON(RECORD_KERNEL), observe, .finish = finish,
                                               .name = "kernel times", .carry = carry_state};
