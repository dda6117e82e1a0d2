#include "report/views/flames.h"

const char *const weight_names[WEIGHTS + 1] = {"bytes", "count", "migration", "gpu-time", NULL};

struct visit {
    flame_visitor *function;
    void *context;
};

/* The driver's and the C library's own frames would only make every flame taller. */
static void emit(const struct visit *visit, const struct stack *stack, const char *leaf,
                 uint64_t weight)
{
    struct arena arena = {0};
    VEC(const char *) labels = {0};

    if (!weight)
        return;
    for (size_t i = stack ? stack->frames.list.count : 0; i-- > 0;) {
        const struct frame *frame = stack->frames.list.at[i];

        if (frame == stack->line->location.frame ||
            (frame->owner != OWNER_CUDA && frame->owner != OWNER_SYSTEM &&
             !frame_is_entry_point(frame)))
            VEC_PUSH(&arena, labels, frame_label(&arena, frame));
    }
    if (!labels.count)
        VEC_PUSH(&arena, labels, "(no stack)");
    if (leaf)
        VEC_PUSH(&arena, labels, leaf);
    visit->function(visit->context, labels.at, labels.count, weight);
    arena_free(&arena);
}

/* Launching lines are sampled, so a kernel's time is shared out as its samples were. */
static void emit_kernel(const struct visit *visit, const struct kernel *kernel,
                        const struct kernel_time *timed)
{
    uint64_t sampled = 0, so_far = 0, given = 0;

    VEC_EACH(site, timed->stacks)
        sampled += (*site)->ns;
    VEC_EACH(site, timed->stacks) {
        uint64_t due = scaled(timed->ns, so_far += (*site)->ns, sampled);

        emit(visit, (*site)->stack, kernel->short_name, due - given);
        given = due;
    }
    emit(visit, NULL, kernel->short_name, timed->ns - given);
}

void flames_each(const struct model *model, enum weight weight, flame_visitor *function,
                 void *context)
{
    const struct visit visit = {function, context};

    if (weight == BY_GPU_TIME) {
        VEC_EACH(kernel, model->replay->kernels.list)
            emit_kernel(&visit, *kernel, kernel_times_of(&model->kernels, *kernel));
        return;
    }
    for (uint64_t id = 0; id <= model->replay->catalog.by_type[RECORD_STACK].count; id++) {
        const struct stack *stack = lines_known_stack(&model->replay->lines, id);

        if (stack)
            emit(&visit, stack, NULL,
                 weight == BY_BYTES   ? SIDE_READ(model->memory.by_stack, id)->bytes
                 : weight == BY_COUNT ? SIDE_READ(model->memory.by_stack, id)->allocations
                                      : *SIDE_READ(model->unified.migrated_by_stack, id));
    }
    if (weight == BY_MIGRATION)
        emit(&visit, NULL, "(outside any allocation)", uvm_moved(&model->unified.unowned));
}
