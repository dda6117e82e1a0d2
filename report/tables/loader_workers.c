/* Where a DataLoader's workers spend their time. */
#include "report/tables/table.h"

static void add_other(struct table *table, const char *label, uint64_t ns, uint64_t whole)
{
    if (ns)
        TABLE_ROW(table, whole ? ns : 0, text(label), number(ns), real(whole, ratio(ns, whole)),
                  text(NULL), maybe(false, 0), stack_cell(NULL));
}

/* The first start is set-up, so it has no share. */
void table_workers(struct table *table, const struct model *model)
{
    const struct loader_workers *workers = &model->workers;
    uint64_t whole = since(workers->first_start_ns, loader_workers_ns(workers));

    TABLE_COLUMNS(table, {"site", "In the DataLoader's workers"}, {"total_ns", "total", AS_TIME},
                  {"share", "share", AS_SHARE}, {"hottest", "most in"},
                  {"hottest_ns", NULL, AS_TIME}, {"stack", NULL, AS_STACK});
    table->is_measured = workers->count;
    if (workers->samples)
        table->footnote = arena_format(table->arena, "Estimated from %s sample%s.",
                                       COUNT(workers->samples), PLURAL(workers->samples));
    VEC_EACH(each, workers->lines) {
        const struct worker_line *line = *each;

        TABLE_ROW(table, line->ns, text(line->label), number(line->ns),
                  real(true, ratio(line->ns, whole)), text(line->hottest),
                  maybe(line->hottest, line->hottest_ns), stack_cell(line->stack));
    }
    add_other(table, "(idle)", workers->stage_ns[WORKER_IDLE], whole);
    add_other(table, "(starting again)",
              since(workers->first_start_ns, workers->stage_ns[WORKER_STARTING]), whole);
    add_other(table, "(starting at first)", workers->first_start_ns, 0);
}
