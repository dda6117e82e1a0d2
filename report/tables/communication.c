/* The calls of MPI and NCCL. */
#include "report/analyses/waiting.h"
#include "report/rules/needs.h"
#include "report/tables/table.h"

#define FOOTNOTE                                                                                   \
    "Waiting is what a call took beyond the time of the rank that came last. Hidden time passed "  \
    "while the GPU did other work."

static void add_row(struct table *table, const struct model *model, const struct exchange_row *row)
{
    uint64_t transfer = row->ns - row->wait_ns;
    bool has_bytes = !(row->flags & EXCHANGE_HAS_NO_SIZE);

    TABLE_ROW(table, row->ns, text(row->operation), text(row->stack->line->label),
              maybe(row->members, row->members), number(row->count), maybe(has_bytes, row->bytes),
              maybe(row->timed, row->ns), maybe(row->is_split, row->wait_ns),
              maybe(row->is_split, transfer),
              maybe(row->timed && replay_saw_gpu(model->replay),
                    since(waiting_exposed(&model->account, &model->exchanges, row).ns, row->ns)),
              real(row->is_split && row->bytes && transfer && !(row->flags & ROW_WAS_BUFFERED),
                   ratio(row->bytes, transfer) * (double)NS_PER_S),
              text(row->kernel ? row->kernel->short_name : NULL), stack_cell(row->stack));
}

void table_communication(struct table *table, const struct model *model)
{
    enum { TELLING_PERCENT = 2 };
    uint64_t ns = 0;

    TABLE_COLUMNS(table, {"operation", "Communication"}, {"site", "at"}, {"ranks", NULL, AS_COUNT},
                  {"count", "calls", AS_COUNT}, {"bytes", "size", AS_BYTES},
                  {"total_ns", "time", AS_TIME}, {"wait_ns", "waiting", AS_TIME},
                  {"transfer_ns", NULL, AS_TIME}, {"hidden_ns", "hidden", AS_TIME},
                  {"bytes_per_second", "speed", AS_RATE}, {"kernel"}, {"stack", NULL, AS_STACK});
    table->is_measured = replay_measured(model->replay, MEASURED_EXCHANGES);
    table->is_incomplete =
        replay_lacks(model->replay, LOSS_GPU) || replay_lacks(model->replay, LOSS_OTHER);
    table->footnote = FOOTNOTE;
    VEC_EACH(row, model->exchanges.rows) {
        ns += (*row)->ns;
        if ((*row)->count || (*row)->timed)
            add_row(table, model, *row);
    }
    table->is_dull = ns <= scaled(model_active_ns(model), TELLING_PERCENT, 100);
}

static void add_job_row(struct table *table, const struct job *job,
                        const struct job_exchange *exchange)
{
    uint64_t ranks = exchange->ranks, ns = exchange->ns / ranks, bytes = exchange->bytes / ranks;
    uint64_t wait = (uint64_t)(transfers_waiting_share(exchange) * (double)ns);

    TABLE_ROW(table, exchange->ns, text(exchange->operation), text(exchange->stack->line->label),
              number(ranks), number(exchange->count / ranks),
              maybe(!(exchange->flags & EXCHANGE_HAS_NO_SIZE), bytes), number(ns),
              maybe(exchange->is_split, wait), maybe(exchange->is_split, ns - wait),
              maybe(job->has_gpu_times, since(exchange->exposed_ns / ranks, ns)),
              real(exchange->is_split && bytes && ns > wait && !transfers_were_buffered(exchange),
                   ratio(bytes, ns - wait) * (double)NS_PER_S),
              stack_cell(exchange->stack));
}

void table_job_communication(struct table *table, const struct job *job)
{
    TABLE_COLUMNS(table, {"operation", "Communication, per process"}, {"site", "at"},
                  {"processes", NULL, AS_COUNT}, {"count", "calls", AS_COUNT},
                  {"bytes", "size", AS_BYTES}, {"total_ns", "time", AS_TIME},
                  {"wait_ns", "waiting", AS_TIME}, {"transfer_ns", NULL, AS_TIME},
                  {"hidden_ns", "hidden", AS_TIME}, {"bytes_per_second", "speed", AS_RATE},
                  {"stack", NULL, AS_STACK});
    table->is_measured = !(job->unmet_needs & NEED_EXCHANGES);
    table->footnote = FOOTNOTE;
    VEC_EACH(exchange, job->exchanges)
        add_job_row(table, job, *exchange);
}

void table_job_time(struct table *table, const struct job *job)
{
    uint64_t ns = 0, wait = 0, exposed = 0, workers = larger(job->workers.count, 1);

    VEC_EACH(exchange, job->exchanges) {
        ns += (*exchange)->ns;
        wait += (uint64_t)(transfers_waiting_share(*exchange) * (double)(*exchange)->ns);
        exposed += (*exchange)->exposed_ns;
    }
    table_put(table, "wait_ns", AS_TIME, number(wait / workers));
    table_put(table, "transfer_ns", AS_TIME, number(since(wait, ns) / workers));
    table_put(table, "hidden_share", AS_SHARE,
              real(job->has_gpu_times, ratio(since(exposed, ns), ns)));
    if (!ns || job->workers.count < 2)
        table->rows.count = 0;
}
