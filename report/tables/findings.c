#include "report/tables/table.h"

static void add_findings(struct table *table, const struct verdict *verdict)
{
    TABLE_COLUMNS(table, {"rule", "Rule"}, {"count", NULL, AS_COUNT}, {"bytes", NULL, AS_BYTES},
                  {"title", "finding"}, {"evidence"}, {"advice"}, {"site"},
                  {"saving_ns", "could save", AS_TIME}, {"step_saving_ns", NULL, AS_TIME},
                  {"removable", NULL, AS_FLAG}, {"recurs", NULL, AS_FLAG},
                  {"footnote", NULL, AS_FLAG}, {"stack", NULL, AS_STACK}, {"rank", NULL, AS_ID});
    VEC_EACH(finding, verdict->findings)
        TABLE_ROW(table, 0, text(finding->rule), number(finding->count), number(finding->bytes),
                  text(finding->title), text(finding->evidence), text(finding->advice),
                  text(finding->site && !finding->site->name ? finding->site->label
                       : finding->line                       ? finding->line->label
                                                             : NULL),
                  maybe(finding->has_saving, finding->saving_ns),
                  maybe(finding->step_ns, finding->step_ns),
                  maybe(finding->removable == REMOVABLE || finding->removable == NOT_REMOVABLE,
                        finding->removable == REMOVABLE),
                  maybe(finding->has_saving, !finding->happens_once), number(finding->is_footnote),
                  stack_cell(finding->stack),
                  maybe(finding->rank && finding->rank->number >= 0,
                        finding->rank ? (uint32_t)finding->rank->number : 0));
}

/* The last column is only a job's. */
void table_findings(struct table *table, const struct profile *profile)
{
    add_findings(table, &profile->verdict);
    table->column_count--;
}

void table_job_findings(struct table *table, const struct job *job)
{
    add_findings(table, &job->verdict);
}
