/* Where a DataLoader's workers spend their time. */
#include "report/tables/table.h"

void table_workers(struct table *table, const struct model *model)
{
    static const char *const stages[WORKER_STAGES] = {
        [WORKER_IDLE] = "(idle)", [WORKER_STARTING] = "(starting)"};
    const struct loader_workers *workers = &model->workers;
    uint64_t whole = loader_workers_ns(workers);

    TABLE_COLUMNS(table, {"site", "In the DataLoader's workers"}, {"total_ns", "total", AS_TIME},
                  {"share", "share", AS_SHARE}, {"hottest", "most in"},
                  {"hottest_ns", NULL, AS_TIME}, {"stack", NULL, AS_STACK});
    table->is_measured = workers->count;
    VEC_EACH(each, workers->lines) {
        const struct worker_line *line = *each;

        TABLE_ROW(table, line->ns, text(line->label), number(line->ns),
                  real(true, ratio(line->ns, whole)), text(line->hottest),
                  maybe(line->hottest, line->hottest_ns), stack_cell(line->stack));
    }
    for (size_t stage = 0; stage < WORKER_STAGES; stage++) {
        uint64_t ns = workers->stage_ns[stage];

        if (stages[stage] && ns)
            TABLE_ROW(table, ns, text(stages[stage]), number(ns), real(true, ratio(ns, whole)),
                      text(NULL), maybe(false, 0), stack_cell(NULL));
    }
}
