#include "report/tables/table.h"

void table_findings(struct table *table, const struct profile *profile)
{
    TABLE_COLUMNS(table, {"rule", "Rule"}, {"count", NULL, AS_COUNT}, {"bytes", NULL, AS_BYTES},
                  {"title", "finding"}, {"evidence"}, {"advice"}, {"site"},
                  {"saving_ns", "could save", AS_TIME}, {"removable", NULL, AS_FLAG},
                  {"recurs", NULL, AS_FLAG}, {"footnote", NULL, AS_FLAG},
                  {"stack", NULL, AS_STACK});
    VEC_EACH(finding, profile->verdict.findings)
        TABLE_ROW(table, 0, text(finding->rule), number(finding->count), number(finding->bytes),
                  text(finding->title), text(finding->evidence), text(finding->advice),
                  text(finding->site && !finding->site->name ? finding->site->label
                       : finding->line                       ? finding->line->label
                                                             : NULL),
                  maybe(finding->has_saving, finding->saving_ns),
                  maybe(finding->removable == REMOVABLE || finding->removable == NOT_REMOVABLE,
                        finding->removable == REMOVABLE),
                  maybe(finding->has_saving, !finding->happens_once), number(finding->is_footnote),
                  stack_cell(finding->stack));
}
