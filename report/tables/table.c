#include "report/tables/table.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct row *table_add(struct table *table, uint64_t weight, const struct cell *cells, size_t count)
{
    assert(count == table->column_count);
    VEC_PUSH(table->arena, table->rows,
             (struct row){memcpy(arena_alloc(table->arena, count * sizeof *cells), cells,
                                 count * sizeof *cells),
                          weight, table->rows.count});
    return &table->rows.at[table->rows.count - 1];
}

static int by_weight(const void *left, const void *right)
{
    const struct row *a = left, *b = right;

    return a->weight != b->weight ? descending(a->weight, b->weight)
                                  : descending(b->order, a->order);
}

void table_sort(struct table *table)
{
    if (table->rows.count)
        qsort(table->rows.at, table->rows.count, sizeof *table->rows.at, by_weight);
}

static bool has_estimates(const struct profile *profile, const struct job *job)
{
    if (profile)
        return replay_has_estimates(profile->replay);
    VEC_EACH(each, job->active)
        if (replay_has_estimates((*each)->replay))
            return true;
    return false;
}

struct table table_build(struct arena *arena, const struct section *section,
                         struct profile *profile, struct job *job)
{
    struct table table = {.arena = arena, .section = section, .is_measured = true};

    if (section->of_job)
        section->of_job(&table, job);
    else if (section->of_verdict)
        section->of_verdict(&table, &profile->verdict);
    else
        section->of_process(&table, &profile->model);
    table.is_estimated |= (section->flags & GPU_TIMES) && has_estimates(profile, job);
    if (!table.is_measured)
        table.rows.count = 0;
    table_sort(&table);
    return table;
}

const char *stack_words(struct arena *arena, const struct stack *stack, bool only_users)
{
    char *words = NULL;
    size_t size = 0;
    FILE *out = stack ? open_memstream(&words, &size) : NULL;

    if (!out)
        return "";
    FRAMES_EACH(frame, stack->frames)
        if (!only_users || (frame->owner == OWNER_USER && !frame_is_entry_point(frame)))
            fprintf(out, "%s%s", ftell(out) ? " < " : "", frame_label(arena, frame));
    fclose(out);

    const char *kept = arena_text(arena, words, size);

    free(words);
    return kept;
}

const char *cell_words(struct arena *arena, const struct cell *cell, enum unit unit)
{
    if (!cell->is_known)
        return "-";
    switch (unit) {
    case AS_TEXT:
        return cell->text;
    case AS_STACK:
        return stack_words(arena, cell->stack, false);
    case AS_FLAG:
        return cell->number ? "yes" : "no";
    case AS_ID:
        return arena_format(arena, "%" PRIu64, cell->number);
    case AS_REAL:
        return arena_format(arena, cell->real < 10 ? "%.2g" : "%.0f", cell->real);
    default:
        return arena_format(arena, "%s",
                            (unit == AS_COUNT   ? figure_count(cell->number)
                             : unit == AS_BYTES ? figure_bytes(cell->number)
                             : unit == AS_TIME  ? figure_time(cell->number)
                             : unit == AS_SHARE ? figure_share(cell->real)
                                                : figure_rate(cell->real))
                                .text);
    }
}
