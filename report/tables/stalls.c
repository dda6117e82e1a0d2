/* Samples from inside kernels: why they stall, and on which lines. */
#include "report/tables/table.h"

enum { SHOWN_PER_KERNEL = 3 };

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
        const char *reason = are_places ? tally->reason : tally->name;
        const struct record_instruction *place = tally->instruction;
        struct cell share = real(true, ratio(tally->samples, stalled->samples));
        struct row *row =
            are_places ? TABLE_ROW(table, weight, text(kernel->short_name), text(tally->name),
                                   text(tally->file), maybe(tally->file, place->line),
                                   maybe(!tally->file, place->offset), number(tally->samples),
                                   share, text(reason))
                       : TABLE_ROW(table, weight, text(kernel->short_name), number(tally->samples),
                                   share, text(reason), text(stalls_explain(reason)));

        row->is_dull = tally->samples < shown[SHOWN_PER_KERNEL - 1] || share.real < 0.02;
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
    TABLE_COLUMNS(table, {"kernel", "Hottest lines in kernels"}, {"place", "line"}, {"file"},
                  {"line", NULL, AS_ID}, {"offset", NULL, AS_ID}, {"samples", "samples", AS_COUNT},
                  {"share", "share", AS_SHARE}, {"reason", "main stall"});
    add_samples(table, model, true);
}
