/* Samples from inside kernels: why they stall, and on which lines. */
#include "report/tables/table.h"

enum { SHOWN_PER_KERNEL = 3 };

static struct row *add_place(struct table *table, uint64_t weight, const struct kernel *kernel,
                             const struct tally *place, struct cell share)
{
    const struct frame *caller = place->caller;
    const char *called_from = caller ? frame_label(table->arena, caller) : NULL;

    if (caller)
        table->footnote = "A line that was inlined follows your line that called it; --stacks "
                          "shows every call.";
    return TABLE_ROW(table, weight, text(kernel->short_name),
                     text(caller ? arena_format(table->arena, "%s > %s", called_from, place->name)
                                 : place->name),
                     text(place->name), text(place->file),
                     maybe(place->file, place->instruction->line),
                     maybe(!place->file, place->instruction->offset), number(place->samples), share,
                     text(place->reason), number(place->whole_line->samples), text(called_from),
                     text(caller ? caller->file : NULL), maybe(caller, caller ? caller->line : 0),
                     stack_cell(place->stack));
}

/* Orders by kernel first, so that each kernel's rows stay together. */
static void add_tallies(struct table *table, const struct kernel *kernel,
                        const struct kernel_stalls *stalled, struct tally *const *tallies,
                        size_t count, bool are_places)
{
    uint64_t shown[SHOWN_PER_KERNEL + 1] = {0};

    for (size_t i = 0; i < count; i++) {
        size_t at = SHOWN_PER_KERNEL;

        for (; at > 0 && tallies[i]->samples > shown[at - 1]; at--)
            shown[at] = shown[at - 1];
        shown[at] = tallies[i]->samples;
    }
    for (size_t i = 0; i < count; i++) {
        const struct tally *tally = tallies[i];
        uint64_t weight =
            (stalled->samples << 20) + scaled(0xfffff, tally->samples, stalled->samples);
        struct cell share = real(true, ratio(tally->samples, stalled->samples));
        struct row *row =
            are_places ? add_place(table, weight, kernel, tally, share)
                       : TABLE_ROW(table, weight, text(kernel->short_name), number(tally->samples),
                                   share, text(tally->name), text(stalls_explain(tally->name)));
        /* A hot line must not vanish because it has many callers. */
        uint64_t whole = are_places ? tally->whole_line->samples : tally->samples;

        row->is_dull =
            tally->samples < shown[SHOWN_PER_KERNEL - 1] || ratio(whole, stalled->samples) < 0.02;
    }
}

static void add_samples(struct table *table, const struct model *model, bool are_places)
{
    table->is_measured = replay_measured(model->replay, MEASURED_SAMPLES);
    table->is_incomplete = model->stalls.has_overflowed;
    table->is_estimated = true;
    VEC_EACH(each, model->replay->kernels.list) {
        const struct kernel *kernel = *each;
        const struct kernel_time *timed = kernel_times_of(&model->kernels, kernel);
        const struct kernel_stalls *stalled = SIDE_READ(model->stalls.by_kernel, kernel->index);

        if (timed->launches || !model->replay->coverage.is_limited)
            add_tallies(table, kernel, stalled,
                        are_places ? stalled->places.at : stalled->reasons.at,
                        are_places ? stalled->places.count : stalled->reasons.count, are_places);
    }
}

void table_stalls(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"kernel", "Why kernels stall"}, {"samples", "samples", AS_COUNT},
                  {"share", "share", AS_SHARE}, {"reason"}, {"meaning", "the warp was"});
    add_samples(table, model, false);
    table->footnote = arena_format(
        table->arena, "%s samples, %s dropped; one every %s cycles on each multiprocessor.",
        COUNT(model->stalls.samples), COUNT(model->stalls.dropped), COUNT(model->stalls.period));
}

void table_hot_lines(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"kernel", "Hottest lines in kernels"}, {NULL, "line"}, {"place"},
                  {"file"}, {"line", NULL, AS_ID}, {"offset", NULL, AS_ID},
                  {"samples", "samples", AS_COUNT}, {"share", "share", AS_SHARE},
                  {"reason", "main stall"}, {"line_samples", NULL, AS_COUNT}, {"caller.place"},
                  {"caller.file"}, {"caller.line", NULL, AS_ID}, {"stack", NULL, AS_STACK});
    add_samples(table, model, true);
}

void table_sampling(struct table *table, const struct model *model)
{
    const struct stalls *stalls = &model->stalls;

    table_put(table, "samples", AS_COUNT, number(stalls->samples));
    table_put(table, "dropped", AS_COUNT, number(stalls->dropped));
    table_put(table, "period_cycles", AS_COUNT, maybe(stalls->period, stalls->period));
    table->is_measured = replay_measured(model->replay, MEASURED_SAMPLES);
}
