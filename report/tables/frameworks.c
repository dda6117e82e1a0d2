/* What is seen inside frameworks and libraries: their operators and their tensors. */
#include "report/tables/table.h"

static bool has_forward_frames(const struct stack *stack)
{
    FRAMES_EACH(frame, stack->frames)
        if (layers_is_joint(frame))
            return true;
    return false;
}

/* The user's call of backward(), where the pass's own work shows just one. Otherwise NULL. */
static const struct frame *backward_call_of(const struct operator_times *times)
{
    const struct frame *call = NULL;

    VEC_EACH(use, times->uses) {
        const struct stack *stack = (*use)->stack;
        const struct frame *frame = stack->line->location.frame;

        if (stack->phase != PHASE_BACKWARD || has_forward_frames(stack) || !frame || !frame->file ||
            !frame->is_script || !frame_is_users(frame))
            continue;
        if (call && (call->line != frame->line || strcmp(call->file, frame->file) != 0))
            return NULL;
        call = frame;
    }
    return call;
}

/* The same line and frames, and beyond a second joint the call that started the pass. */
static const struct stack *started_by(struct arena *arena, const struct stack *stack,
                                      const struct frame *call)
{
    static const struct frame joint = {"(started by)", "<cuprof>", .is_script = true,
                                       .owner = OWNER_SYSTEM};
    struct stack *longer = memcpy(ARENA_NEW(arena, struct stack), stack, sizeof *stack);
    struct frame_table *frames = ARENA_NEW(arena, struct frame_table);
    uint32_t count = stack->frames.count + 2,
             *indexes = arena_alloc(arena, count * sizeof *indexes);

    FRAMES_EACH(frame, stack->frames)
        VEC_PUSH(arena, frames->list, frame);
    VEC_PUSH(arena, frames->list, &joint);
    VEC_PUSH(arena, frames->list, call);
    for (uint32_t i = 0; i < count; i++)
        indexes[i] = i;
    longer->id = 0;
    longer->frames = (struct frames){frames, (const uint8_t *)indexes, count, sizeof *indexes};
    return longer;
}

void table_operators(struct table *table, const struct model *model)
{
    const struct operator_times *times = &model->operators;
    const struct frame *call = backward_call_of(times);

    TABLE_COLUMNS(table, {"name", "Operators"}, {"site", "at"}, {"launches", "launches", AS_COUNT},
                  {"total_ns", "total", AS_TIME}, {"share", "share", AS_SHARE},
                  {"stack", NULL, AS_STACK});
    table->is_measured = replay_saw_gpu(model->replay);
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU);
    table->is_estimated = times->is_sampled;
    table->is_dull = !times->named_ns;
    if (times->is_sampled)
        table->footnote =
            "Most launches go with the line of an earlier one like them; --deep sees every launch.";
    VEC_EACH(each, times->uses) {
        const struct operator_use *use = *each;
        const struct line *line = use->stack->line;
        const char *place = use->whole->name && line->location.frame
                                ? location_place(table->arena, &line->location)
                                : line->label;

        TABLE_ROW(table, use->ns, text(use->whole->name ? use->whole->name : place), text(place),
                  number(use->launches), number(use->ns),
                  real(true, ratio(use->ns, model->kernels.ns)),
                  stack_cell(call && has_forward_frames(use->stack)
                                 ? started_by(&model->replay->arena, use->stack, call)
                                 : use->stack));
    }
}

void table_tensors(struct table *table, const struct model *model)
{
    const struct tensors *tensors = &model->tensors;

    TABLE_COLUMNS(table, {"site", "Tensors"}, {"allocations", "count", AS_COUNT},
                  {"bytes", "bytes", AS_BYTES}, {"held_at_peak_bytes", "at the peak", AS_BYTES},
                  {"share", "share", AS_SHARE}, {"held_at_failure_bytes", NULL, AS_BYTES},
                  {"stack", NULL, AS_STACK});
    table->is_measured = tensors->lines.count;
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    VEC_EACH(each, tensors->lines) {
        const struct tensor_line *line = *each;

        if (line->allocations || line->at_peak)
            TABLE_ROW(table, line->at_peak, text(line->stack->line->label),
                      number(line->allocations), number(line->bytes), number(line->at_peak),
                      real(true, ratio(line->at_peak, tensors->peak_bytes)),
                      maybe(tensors->failures, line->at_failure), stack_cell(line->stack))
                ->is_dull = !line->at_peak;
    }
}
