/* Kernels: their times, where they were launched and how they fill the GPU. */
#include "report/analyses/occupancy.h"
#include "report/tables/table.h"

#include <inttypes.h>

static const char *dimensions(struct arena *arena, const uint64_t size[3])
{
    if (size[2] > 1)
        return arena_format(arena, "%" PRIu64 "x%" PRIu64 "x%" PRIu64, size[0], size[1], size[2]);
    if (size[1] > 1)
        return arena_format(arena, "%" PRIu64 "x%" PRIu64, size[0], size[1]);
    return size[0] ? arena_format(arena, "%" PRIu64, size[0]) : NULL;
}

static void mark_gpu_table(struct table *table, const struct model *model)
{
    table->is_measured = replay_saw_gpu(model->replay);
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU);
}

/* The column has a title, and so is shown, only where times are estimates. */
static void show_errors(struct table *table)
{
    size_t size = table->column_count * sizeof *table->columns;
    struct column *columns = memcpy(arena_alloc(table->arena, size), table->columns, size);

    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(columns[i].key, "error_ns") == 0)
            columns[i].title = "+/-";
    table->columns = columns;
}

void table_kernels(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(
        table, {"short_name", "Kernels"}, {"name"}, {"symbol"}, {"launches", "launches", AS_COUNT},
        {"total_ns", "total", AS_TIME}, {"error_ns", NULL, AS_TIME}, {"share", "share", AS_SHARE},
        {"mean_ns", "mean", AS_TIME}, {"min_ns", "min", AS_TIME, .is_minor = true},
        {"max_ns", "max", AS_TIME, .is_minor = true}, {"grid", "grid"}, {"block", "block"},
        {"registers", "regs", AS_COUNT, .is_minor = true}, {"bound_by", "bound by"},
        {"bound_share", "at", AS_SHARE}, {"bound_error", NULL, AS_SHARE}, {"bound_unit"},
        {"bound_basis"}, {"mix_bound_by"}, {"mix_bound_share", NULL, AS_SHARE},
        {"memory_share", NULL, AS_SHARE}, {"shapes", NULL, AS_COUNT},
        {"timed_launches", NULL, AS_COUNT}, {"stack", NULL, AS_STACK});
    mark_gpu_table(table, model);
    if (replay_has_estimates(model->replay))
        show_errors(table);
    VEC_EACH(each, model->replay->kernels.list) {
        const struct kernel *kernel = *each;
        const struct kernel_time *timed = kernel_times_of(&model->kernels, kernel);

        if (!timed->launches)
            continue;

        const struct record_shape *shape = timed->main_shape->record;
        const struct kernel_sample *sample = estimates_of(&model->estimates, kernel);
        const struct judgement *judgement = bounds_of(&model->bounds, kernel);
        bool is_own = judgement_is_own(judgement), is_mix = judgement->basis == BASIS_MIX;

        TABLE_ROW(
            table, timed->ns, text(kernel->short_name), text(kernel->name), text(kernel->symbol),
            number(timed->launches), number(timed->ns), maybe(sample->error_ns, sample->error_ns),
            real(true, ratio(timed->ns, model->kernels.ns)), number(timed->ns / timed->launches),
            number(timed->shortest), number(timed->longest),
            text(dimensions(table->arena, shape->grid)),
            text(dimensions(table->arena, shape->block)), maybe(!timed->is_graph, shape->registers),
            text(is_own ? bounds_name(judgement->bound) : NULL),
            real(is_own, judgement_share(judgement)),
            real(is_own, judgement->error[judgement->busiest]),
            text(is_own ? bounds_gauge_name(judgement->busiest) : NULL),
            text(bounds_basis_name(judgement->basis)),
            text(is_mix ? bounds_name(judgement->bound) : NULL),
            real(is_mix, judgement_share(judgement)),
            real(judgement->knows_memory, judgement->own_memory), number(timed->shapes.count),
            number(timed->launches - sample->estimated), stack_cell(timed->main_stack));
        if (timed->ns - timed->main_shape->ns > model->kernels.ns / 50)
            table->footnote =
                "A kernel launched in several shapes shows the one that took longest in all.";
    }
}

static void add_launch_lines(struct table *table, const struct kernel *kernel,
                             const struct kernel_time *timed)
{
    struct map by_line = {0};
    VEC(struct launch_stack *) lines = {0};
    uint64_t sampled = 0, seen = 0;

    VEC_EACH(each, timed->stacks) {
        void **slot =
            map_slot(&by_line, table->arena, &(*each)->stack->line, sizeof(struct line *));

        if (!*slot) {
            *slot = ARENA_NEW(table->arena, struct launch_stack);
            VEC_PUSH(table->arena, lines, *slot);
        }

        struct launch_stack *line = *slot;

        line->stack = (*each)->stack;
        line->launches += (*each)->launches;
        line->ns += (*each)->ns;
        sampled += (*each)->ns;
        seen += (*each)->launches;
    }
    table->is_estimated |= seen < timed->launches;
    VEC_EACH(line, lines)
        TABLE_ROW(table, scaled(timed->ns, (*line)->ns, sampled), text((*line)->stack->line->label),
                  text(kernel->short_name), number((*line)->launches), number(timed->launches),
                  stack_cell((*line)->stack));
}

void table_launch_lines(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"site", "Launched from"}, {"kernel", "kernel"},
                  {"sampled_launches", "seen", AS_COUNT}, {"kernel_launches", "of", AS_COUNT},
                  {"stack", NULL, AS_STACK});
    mark_gpu_table(table, model);
    VEC_EACH(kernel, model->replay->kernels.list)
        add_launch_lines(table, *kernel, kernel_times_of(&model->kernels, *kernel));
    if (table->is_estimated && !(model->replay->header.identity.options & TRACE_DEEP))
        table->footnote = "Launching lines are sampled; --deep sees every launch.";
}

void table_occupancy(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"kernel", "Occupancy (theoretical)"}, {"grid", "grid"},
                  {"block", "block"}, {"launches", NULL, AS_COUNT}, {"total_ns", NULL, AS_TIME},
                  {"registers", NULL, AS_COUNT}, {"static_shared_bytes", NULL, AS_BYTES},
                  {"dynamic_shared_bytes", NULL, AS_BYTES}, {NULL, "shared", AS_BYTES},
                  {"local_bytes", "local", AS_BYTES}, {"blocks_per_multiprocessor", NULL, AS_COUNT},
                  {"occupancy", "warps", AS_SHARE}, {"limit", "limited by"},
                  {"waves", "waves", AS_REAL}, {"grid_too_small", NULL, AS_FLAG});
    mark_gpu_table(table, model);
    VEC_EACH(kernel, model->replay->kernels.list) {
        const struct kernel_time *timed = kernel_times_of(&model->kernels, *kernel);

        VEC_EACH(each, timed->shapes) {
            const struct shape_time *shape = *each;
            const struct record_shape *record = shape->record;
            struct occupancy fit =
                occupancy_of(record, catalog_device(&model->replay->catalog, shape->device));

            if (!shape->launches || !fit.is_known)
                continue;
            TABLE_ROW(table, shape->ns, text((*kernel)->short_name),
                      text(dimensions(table->arena, record->grid)),
                      text(dimensions(table->arena, record->block)), number(shape->launches),
                      number(shape->ns), number(record->registers), number(record->static_shared),
                      number(record->dynamic_shared),
                      number(record->static_shared + record->dynamic_shared),
                      number(record->local_bytes), number(fit.blocks), real(true, fit.fraction),
                      text(fit.limit), real(true, fit.waves), number(fit.waves < 1))
                ->is_dull = shape != timed->main_shape;
            if (fit.waves < 1 && shape == timed->main_shape)
                table->footnote = "Under one wave, the grid is too small to fill the GPU. Local "
                                  "memory is per thread.";
        }
    }
}
