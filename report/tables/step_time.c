/* Where a steady step's time goes. */
#include "report/tables/table.h"

void table_step_time(struct table *table, const struct model *model)
{
    const struct step_account *step = &model->step_account;

    TABLE_COLUMNS(table, {"kind"}, {"what", "Time in a step"}, {"call", "call"}, {"site", "at"},
                  {"mean_ns", "time", AS_TIME}, {"share", "share", AS_SHARE},
                  {"stack", NULL, AS_STACK});
    table->is_measured = replay_saw_gpu(model->replay);
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU) ||
                           replay_lacks(model->replay, LOSS_OTHER) ||
                           replay_has_late_time(model->replay);
    table->is_estimated = true;
    table->footnote =
        "The GPU's idle time in a step is measured, and the run's account divides it.";
    VEC_EACH(each, step->entries) {
        const struct entry *entry = each->entry;

        if (each->ns)
            TABLE_ROW(table, each->ns, text(account_kind(entry->activity)),
                      text(account_words(entry->activity)), text(entry->call), text(entry->label),
                      number(each->ns), real(true, ratio(each->ns, step->ns)),
                      stack_cell(entry->stack));
    }
}
