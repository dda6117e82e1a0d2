#include "report/rules/kernel_stacks.h"

const struct stack *kernel_launch_stack(const struct model *model, const struct kernel *kernel)
{
    const struct launch_stack *heaviest = NULL;

    VEC_EACH(from, kernel_times_of(&model->kernels, kernel)->stacks)
        if (!heaviest || (*from)->ns > heaviest->ns)
            heaviest = *from;
    if (heaviest)
        return heaviest->stack;

    /* Stacks are sampled, and those of this kernel may all lie before the cut. */
    return kernel->line ? kernel->line->stack : replay_stack(model->replay, 0);
}

const struct stack *kernel_line_stack(const struct model *model, const struct kernel *kernel,
                                      const struct frames *inside)
{
    const struct stack *launch = kernel_launch_stack(model, kernel);

    if (!inside || !inside->count)
        return launch;

    struct replay *replay = model->replay;
    struct resolver *resolver = &replay->lines.resolver;
    size_t count = inside->count + launch->frames.count;
    size_t *indexes = arena_alloc(&replay->arena, count * sizeof *indexes);

    for (size_t depth = 0; depth < count; depth++) {
        struct frame *frame = ARENA_NEW(&replay->arena, struct frame);

        *frame = depth < inside->count ? *frames_at(inside, depth)
                                       : *frames_at(&launch->frames, depth - inside->count);
        /* A line table names no function, but the outermost frame is the kernel's own. */
        if (depth + 1 == inside->count && !frame->function)
            frame->function = kernel->short_name;
        indexes[depth] = resolver->table.list.count;
        VEC_PUSH(&replay->arena, resolver->table.list, frame);
    }
    return lines_made_stack(&replay->lines, stacks_frames(resolver, indexes, count));
}

const struct stack *kernel_instruction_stack(const struct model *model, const struct kernel *kernel,
                                             uint32_t index)
{
    const struct gpu_function *function = kernel_code_of(&model->code, kernel)->function;
    struct frames inside =
        inlined_frames_at(&(struct inlined_calls){0}, &model->replay->lines.resolver,
                          function->record->line_table, (uint64_t)index * SASS_SIZE);

    return kernel_line_stack(model, kernel, &inside);
}
