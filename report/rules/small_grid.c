#include "report/code/launch_shape.h"
#include "report/rules/kernel_savings.h"
#include "report/rules/kernel_stacks.h"
#include "report/rules/rule.h"
#include "report/symbols/names.h"

enum { FEWEST = 3, PERCENT = 5, ONCE_PERCENT = 33, LONGEST_NAME = 26 };

/* With so few threads a multiprocessor mostly waits, and runs a second block at the same pace. */
enum { SMALL_BLOCK = 256 };

/* A shorter kernel is mostly its own start and end, which more blocks would not shorten. */
#define SHORTEST_NS (40 * NS_PER_US)
#define SPREAD_FLOOR_NS (4 * NS_PER_US)
/* A kernel that runs once may be there to warm the GPU up. */
#define SHORTEST_ONCE_NS (200 * NS_PER_MS)
/* Work that is launched this soon after a kernel's end was waiting for it. */
#define TURNAROUND_NS (30 * NS_PER_US)

/* A kernel's long launches with few blocks. */
struct small_launches {
    uint64_t shared_ns; /* of those beside which other work ran, which count for nothing else */
    uint64_t count, ns;
    uint64_t awaited_ns; /* what spreading them would save of the time that later work waited */

    /* Of the longest. */
    uint64_t longest_ns, blocks, threads, device;
    const struct stack *stack;
};

/* Whether a launch ran alone, and was waited for, shows only at its GPU's next work. */
struct latest_launch {
    const struct kernel *kernel; /* NULL if the latest work was no such launch */
    const struct stack *stack;
    uint64_t duration, end, blocks, threads;
};

struct small_grid_tally {
    SIDE_TABLE(struct small_launches) by_kernel;
    SIDE_TABLE(struct latest_launch) by_device;
};

static uint64_t multiprocessors_of(const struct model *model, uint64_t device)
{
    return catalog_device(&model->replay->catalog, device)->multiprocessors;
}

static void add_alone(struct small_launches *small, const struct model *model,
                      const struct latest_launch *launch, uint64_t device, uint64_t awaited_ns)
{
    uint64_t at_once = multiprocessors_of(model, device) * (launch->threads <= SMALL_BLOCK ? 2 : 1);
    uint64_t spread_ns = SPREAD_FLOOR_NS + scaled(launch->duration, launch->blocks, at_once);

    small->count++;
    small->ns += launch->duration;
    small->awaited_ns += smaller(awaited_ns, since(spread_ns, launch->duration));
    if (launch->duration <= small->longest_ns)
        return;
    small->longest_ns = launch->duration;
    small->blocks = launch->blocks;
    small->threads = launch->threads;
    small->device = device;
    small->stack = launch->stack;
}

/* A kernel that ends while the host is busy with other things has held nothing up. */
static uint64_t awaited_by(const struct model *model, const struct gpu_work *next, uint64_t end)
{
    const struct finished_wait *wait = &model->waits.preceding;

    if (next->launched < end)
        return end - next->launched;
    if (wait->line && wait->end >= end)
        return since(since(wait->duration, wait->end), end);
    return next->gap <= TURNAROUND_NS ? UINT64_MAX : 0;
}

static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct arena *arena = &model->replay->arena;
    struct small_grid_tally *tally = state;

    if (!event->counts)
        return;

    struct latest_launch *latest = SIDE_ENTRY(arena, tally->by_device, work->device);

    if (latest->kernel) {
        struct small_launches *small = SIDE_ENTRY(arena, tally->by_kernel, latest->kernel->index);

        if (work->start + latest->duration / 10 < latest->end)
            small->shared_ns += latest->duration;
        else
            add_alone(small, model, latest, work->device, awaited_by(model, work, latest->end));
        latest->kernel = NULL;
    }
    if (!work->shape || work->duration < SHORTEST_NS || (work->flags & WORK_HAS_CHILDREN))
        return;

    const struct record_shape *shape = work->shape->record;
    uint64_t blocks = shape_blocks(shape);

    if (!blocks || blocks >= multiprocessors_of(model, work->device) / 2)
        return;
    if (work->start + work->duration / 10 < work->before.busy_until)
        SIDE_ENTRY(arena, tally->by_kernel, work->shape->kernel->index)->shared_ns +=
            work->duration;
    else
        *latest = (struct latest_launch){work->shape->kernel,
                                         replay_stack(model->replay, work->stack),
                                         work->duration,
                                         work->start + work->duration,
                                         blocks,
                                         shape_block_threads(shape)};
}

/* A few multiprocessors may already take much of the memory's speed, or of their own units'. */
static uint64_t room_ns(const struct model *model, const struct kernel *kernel, uint64_t ns)
{
    const struct judgement *judgement = bounds_of(&model->bounds, kernel);
    double share = judgement_is_own(judgement) ? judgement_share(judgement) : 0;

    return since((uint64_t)((double)ns * share / BEST_UNIT_SHARE), ns);
}

static void judge(struct verdict *verdict, const struct model *model, const struct kernel *kernel,
                  const struct small_launches *small)
{
    const struct stack *stack = small->stack;
    uint64_t multiprocessors = multiprocessors_of(model, small->device);
    uint64_t saving = smaller(small->awaited_ns, room_ns(model, kernel, small->ns));
    bool is_once = small->count < FEWEST;

    if (!small->count || small->shared_ns > small->ns / 3)
        return;
    if (!stack->frames.count)
        stack = kernel_launch_stack(model, kernel);
    if (!kernel_savings_is_users(model, kernel, NULL) ||
        !(is_once ? rule_matters(model, saving, ONCE_PERCENT)
                  : rule_gpu_matters(model, saving, PERCENT)) ||
        (is_once && saving < SHORTEST_ONCE_NS) ||
        verdict_largest_saving(verdict, verdict->applying->gives_way_to) >= saving / 2)
        return;
    verdict_add(
        verdict,
        (struct finding){
            .stack = stack,
            .kernel = kernel,
            .count = small->count,
            .has_saving = true,
            .saving_ns = saving,
            .title = SAY("%s leaves %s of %s multiprocessors empty, for %s a launch",
                         names_fit(verdict->arena, kernel->short_name, LONGEST_NAME),
                         COUNT(since(small->blocks, multiprocessors)), COUNT(multiprocessors),
                         TIME(small->ns / small->count)),
            .evidence =
                SAY("%s block%s of %s thread%s, with nothing beside %s, launched in %s",
                    COUNT(small->blocks), PLURAL(small->blocks), COUNT(small->threads),
                    PLURAL(small->threads), small->blocks == 1 ? "it" : "them", stack->line->label),
            .advice = SAY("Divide the work among %s blocks or more, splitting each thread's loop "
                          "if need be; a split sum rounds differently. The saving holds only if it "
                          "can be divided: else give each launch more problems, or run "
                          "independent launches side by side on streams.",
                          COUNT(2 * multiprocessors)),
        });
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct small_grid_tally *tally = state;

    VEC_EACH(each, model->replay->kernels.list) {
        struct small_launches small = *SIDE_READ(tally->by_kernel, (*each)->index);

        for (size_t device = 0; device < tally->by_device.count; device++) {
            const struct latest_launch *last = SIDE_READ(tally->by_device, device);

            if (last->kernel == *each)
                add_alone(&small, model, last, device, UINT64_MAX);
        }
        judge(verdict, model, *each, &small);
    }
}

static void carry_tally(struct carry *carry, void *state)
{
    struct small_grid_tally *tally = state;

    CARRY_TABLE(carry, small_grid.by_kernel, tally->by_kernel, small) {
        CARRY(carry, small_launches, .shared_ns = &small->shared_ns, .count = &small->count,
              .ns = &small->ns, .awaited_ns = &small->awaited_ns, .longest_ns = &small->longest_ns,
              .blocks = &small->blocks, .threads = &small->threads, .device = &small->device,
              .stack = &small->stack);
        carry_check(carry, small->stack || !small->count);
    }
    CARRY_TABLE(carry, small_grid.by_device, tally->by_device, latest) {
        CARRY(carry, latest_launch, .kernel = &latest->kernel, .stack = &latest->stack,
              .duration = &latest->duration, .end = &latest->end, .blocks = &latest->blocks,
              .threads = &latest->threads);
        carry_check(carry, !latest->kernel || (latest->stack && latest->duration));
    }
}

const struct rule small_grid_rule = {
    apply, .types = ON(RECORD_KERNEL) | ON(RECORD_COPY), .observe = observe,
    .tally_size = sizeof(struct small_grid_tally), .carry = carry_tally};
