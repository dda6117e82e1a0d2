#include "report/views/page/exchange_parts.h"

const struct exchange_row *exchange_parts_row(const struct profile *profile,
                                              const struct record *record)
{
    bool communicates =
        record->type == RECORD_KERNEL &&
        kernels_shape(&profile->replay->kernels, record->kernel.shape)->kernel->communicates;
    uint64_t id = communicates                  ? record->kernel.exchange
                  : record->type == RECORD_CALL ? record->call.exchange
                                                : 0;

    if (!id)
        return NULL;
    return SIDE_READ(profile->model.exchanges.by_definition,
                     replay_exchange(profile->replay, id)->id)
        ->row;
}

uint64_t exchange_parts_wait_ns(const struct profile *profile, const struct record *record)
{
    const struct exchange_row *row = exchange_parts_row(profile, record);

    if (!row || !row->wait_ns)
        return 0;
    return since((row->ns - row->wait_ns) / row->timed,
                 record->type == RECORD_KERNEL ? record->kernel.duration : record->call.duration);
}

bool exchange_parts_are_at(const struct profile *profile, const struct line *line)
{
    VEC_EACH(row, profile->model.exchanges.rows)
        if ((*row)->stack->line == line)
            return true;
    return false;
}
