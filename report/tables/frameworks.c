/* What is seen inside frameworks and libraries: their operators and their tensors. */
#include "report/tables/table.h"

void table_operators(struct table *table, const struct model *model)
{
    const struct operator_times *times = &model->operators;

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
                  real(true, ratio(use->ns, model->kernels.ns)), stack_cell(use->stack));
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
