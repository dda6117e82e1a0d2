#include "report/tables/table.h"

#include "report/util/escape.h"

#include <assert.h>
#include <ctype.h>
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

static void *with_room_for_one(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *longer = arena_alloc(arena, (count + 1) * size);

    return count ? memcpy(longer, items, count * size) : longer;
}

void table_put(struct table *table, const char *key, enum unit unit, struct cell cell)
{
    size_t count = table->column_count++;
    struct column *columns =
        with_room_for_one(table->arena, table->columns, count, sizeof *columns);

    columns[count] = (struct column){key, NULL, unit};
    table->columns = columns;
    if (!count)
        VEC_PUSH(table->arena, table->rows, (struct row){0});

    struct row *row = table->rows.at;

    row->cells = with_room_for_one(table->arena, row->cells, count, sizeof cell);
    row->cells[count] = cell;
}

size_t table_column(const struct table *table, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].key && strcmp(table->columns[i].key, key) == 0)
            return i;
    complain("the section %s has no column %s", table->section->name, key);
    abort();
}

struct cell table_get(const struct table *table, const char *key)
{
    size_t column = table_column(table, key);
    struct cell cell = table->rows.count ? table->rows.at[0].cells[column] : maybe(false, 0);

    cell.is_incomplete |= table->is_incomplete;
    return cell;
}

bool table_has_losses(const struct table *table)
{
    VEC_EACH(row, table->rows)
        for (size_t i = 0; i < table->column_count; i++)
            if (row->cells[i].is_incomplete)
                return true;
    return table->is_incomplete;
}

struct table table_upright(const struct table *table)
{
    if (!(table->section->flags & ONE_ROW) || !table->rows.count)
        return *table;

    struct arena *arena = table->arena;
    struct column *columns = arena_alloc(arena, 2 * sizeof *columns);
    struct table upright = {arena,
                            table->section,
                            columns,
                            2,
                            .is_measured = true,
                            .is_incomplete = table_has_losses(table),
                            .is_estimated = table->is_estimated,
                            .footnote = table->footnote};
    char *title = arena_format(arena, "%s", table->section->name);

    *title = (char)toupper(*title);
    columns[0].title = title;
    columns[1].title = "value";
    for (size_t i = 0; i < table->column_count; i++) {
        const struct cell *cell = &table->rows.at[0].cells[i];

        TABLE_ROW(&upright, 0, text(table->columns[i].key),
                  text(arena_format(arena, "%s%s", cell_words(arena, cell, table->columns[i].unit),
                                    cell->is_known && cell->is_incomplete ? "*" : "")));
    }
    return upright;
}

static bool has_estimates(const struct profile *profile, const struct job *job)
{
    if (profile)
        return replay_has_estimates(profile->replay);
    VEC_EACH(each, job->workers)
        if ((*each)->has_estimates)
            return true;
    return false;
}

struct table table_build(struct arena *arena, const struct section *section,
                         const struct profile *profile, const struct job *job)
{
    struct table table = {.arena = arena, .section = section, .is_measured = true};

    if (section->of_job)
        section->of_job(&table, job);
    else if (section->of_profile)
        section->of_profile(&table, profile);
    else
        section->of_model(&table, &profile->model);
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
