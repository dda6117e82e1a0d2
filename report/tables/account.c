/* Where the wall time went, and the time in each CUDA call. */
#include "report/tables/table.h"

static void add_gpu_rows(struct table *table, const struct model *model, const struct entry *entry)
{
    uint64_t all = model->replay->timelines.any.busy_ns, so_far = 0, given = 0;

    VEC_EACH(time, model->bounds.times) {
        const struct judgement *judgement = &time->judgement;
        const char *words = account_words(entry->activity);
        uint64_t ns = scaled(entry->ns, so_far += time->ns, all) - given;

        given += ns;
        if (judgement->bound || time->is_copying)
            words = arena_format(table->arena, "%s, %s", words, bounds_words(table->arena, time));
        TABLE_ROW(table, ns, text(account_kind(entry->activity)), text(words), text(NULL),
                  number(ns), real(true, ratio(ns, replay_wall_ns(model->replay))), maybe(false, 0),
                  text(bounds_name(judgement->bound)),
                  real(judgement->bound, judgement_share(judgement)),
                  text(bounds_basis_name(judgement->basis)), stack_cell(entry->stack));
    }
}

void table_time_spent(struct table *table, const struct model *model)
{
    uint64_t wall = replay_wall_ns(model->replay);

    TABLE_COLUMNS(
        table, {"kind"}, {"what", "Time spent"}, {"site", "at"}, {"total_ns", "time", AS_TIME},
        {"share", "share", AS_SHARE}, {"recurring_ns", "in steps", AS_TIME}, {"bound_by"},
        {"bound_share", NULL, AS_SHARE}, {"bound_basis", "judged by"}, {"stack", NULL, AS_STACK});
    table->is_measured = replay_saw_gpu(model->replay);
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU) ||
                           replay_lacks(model->replay, LOSS_OTHER) ||
                           replay_has_late_time(model->replay);
    table->is_estimated = replay_measured(model->replay, MEASURED_HOST);
    table->footnote = "A gap's length is measured, and samples divide it among lines. cuprof's "
                      "cost on each launch is estimated.";
    VEC_EACH(each, model->account.entries) {
        const struct entry *entry = *each;
        const char *words = account_words(entry->activity);

        if (entry->activity == DOING_GPU_WORK && model->bounds.times.count) {
            add_gpu_rows(table, model, entry);
            continue;
        }
        if (entry->activity == DOING_UNSAMPLED)
            words = "host, before this call";
        else if (entry->call)
            words = entry->activity == DOING_COMPILING
                        ? arena_format(table->arena, "%s (%s)", words, entry->call)
                        : entry->call;
        TABLE_ROW(table, entry->ns, text(account_kind(entry->activity)), text(words),
                  text(entry->label), number(entry->ns), real(true, ratio(entry->ns, wall)),
                  maybe(entry->label, entry->recurring_ns), text(NULL), real(false, 0), text(NULL),
                  stack_cell(entry->stack));
    }
}

void table_calls(struct table *table, const struct model *model)
{
    uint64_t wall = replay_wall_ns(model->replay);

    TABLE_COLUMNS(table, {"site", "Time in CUDA calls"}, {"call", "call"},
                  {"count", "count", AS_COUNT}, {"total_ns", "time", AS_TIME},
                  {"stack", NULL, AS_STACK});
    table->is_measured = replay_measured(model->replay, MEASURED_CALLS);
    table->is_incomplete = replay_lacks(model->replay, LOSS_OTHER);
    VEC_EACH(each, model->calls.list) {
        const struct call_totals *call = *each;

        if (api_is_exchange(call->api))
            continue;
        /* The tables of waits and copies show the others. */
        TABLE_ROW(table, call->ns, text(call->stack->line->label), text(call->name),
                  number(call->count), number(call->ns), stack_cell(call->stack))
            ->is_dull = call->ns < wall / 100 || api_can_wait(call->api);
    }
}
