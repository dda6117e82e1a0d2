#include "report/views/flames.h"

const char *const weight_names[WEIGHTS + 1] = {"bytes",    "count",     "migration",
                                               "gpu-time", "idle-time", NULL};

struct visit {
    flame_visitor *function;
    void *context;
    const struct kernel *kernel; /* whose launches are being visited */
};

bool flames_keep(const struct stack *stack, const struct frame *frame)
{
    return frame == stack->line->location.frame || layers_is_joint(frame) ||
           owners_package_of(frame).start ||
           (frame->owner != OWNER_CUDA && frame->owner != OWNER_SYSTEM &&
            !frame_is_entry_point(frame));
}

const char *flames_activity_leaf(const struct stack *stack, enum activity activity)
{
    const char *call = activity == DOING_CUDA_CALL ? activity_entry_point(&stack->frames) : NULL;

    if (activity == DOING_HOST_CODE && stack->frames.count)
        return NULL;
    if (activity == DOING_UNSAMPLED)
        return stack->frames.count ? "host, before this call" : "host, not sampled";
    return call ? call : account_words(activity);
}

/* With no frames, `stand_in` takes their place unless it is NULL. */
static void emit_as(const struct visit *visit, const struct stack *stack, const char *stand_in,
                    const char *leaf, uint64_t weight)
{
    struct arena arena = {0};
    VEC(struct flame_frame) frames = {0};

    if (!weight)
        return;
    for (size_t i = stack ? stack->frames.count : 0; i-- > 0;) {
        const struct frame *frame = frames_at(&stack->frames, i);

        if (flames_keep(stack, frame))
            VEC_PUSH(&arena, frames,
                     (struct flame_frame){frame_label(&arena, frame),
                                          frame_is_users(frame) ? FLAME_USERS : FLAME_LIBRARY});
    }
    if (!frames.count && stand_in)
        VEC_PUSH(&arena, frames, (struct flame_frame){stand_in, FLAME_LEAF});
    if (leaf)
        VEC_PUSH(&arena, frames, (struct flame_frame){leaf, FLAME_LEAF});
    visit->function(visit->context, frames.at, frames.count, weight);
    arena_free(&arena);
}

static void emit(const struct visit *visit, const struct stack *stack, const char *leaf,
                 uint64_t weight)
{
    emit_as(visit, stack, "(no stack)", leaf, weight);
}

/* All of the account but the GPU's row. */
static void emit_idle(const struct visit *visit, const struct model *model)
{
    uint64_t left = 0;

    VEC_EACH(entry, model->account.entries)
        left += (*entry)->activity == DOING_GPU_WORK ? 0 : (*entry)->ns;
    VEC_EACH(each, model->idle.charges.list) {
        const struct charge *charge = *each;
        uint64_t ns = smaller(charge->ns, left);

        emit_as(visit, charge->stack, NULL,
                charge->call ? charge->call->name
                             : flames_activity_leaf(charge->stack, charge->activity),
                ns);
        left -= ns;
    }
    emit_as(visit, NULL, NULL, account_words(DOING_UNEXPLAINED), left);
}

/* A framework's launches each have a likely stack. Other time is shared out as its samples were. */
void flames_each_launch(const struct model *model, const struct kernel *kernel,
                        launch_visitor *visit, void *context)
{
    const struct kernel_time *timed = kernel_times_of(&model->kernels, kernel);
    uint64_t left = timed->ns, sampled = 0, so_far = 0, given = 0;

    VEC_EACH(work, SIDE_READ(model->layers.by_kernel, kernel->index)->list) {
        visit(context, (*work)->stack, (*work)->ns);
        left = since((*work)->ns, left);
    }
    VEC_EACH(each, timed->stacks)
        sampled += (*each)->ns;
    VEC_EACH(each, timed->stacks) {
        uint64_t due = scaled(left, so_far += (*each)->ns, sampled);

        visit(context, (*each)->stack, due - given);
        given = due;
    }
    visit(context, NULL, left - given);
}

static void emit_launches(void *context, const struct stack *stack, uint64_t ns)
{
    const struct visit *visit = context;

    emit(visit, stack, visit->kernel->short_name, ns);
}

void flames_each(const struct model *model, enum weight weight, flame_visitor *function,
                 void *context)
{
    const struct visit visit = {function, context};

    if (weight == BY_IDLE_TIME) {
        emit_idle(&visit, model);
        return;
    }
    if (weight == BY_GPU_TIME) {
        VEC_EACH(kernel, model->replay->kernels.list)
            flames_each_launch(model, *kernel, emit_launches,
                               &(struct visit){function, context, *kernel});
        return;
    }
    for (uint64_t id = 0; id <= model->replay->catalog.stacks.count; id++) {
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
