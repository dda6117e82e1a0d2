#include "report/rules/rule.h"

uint64_t rule_least_saving(const struct model *model, unsigned percent)
{
    return larger(NS_PER_MS, scaled(model_active_ns(model), percent, 100));
}

bool rule_matters(const struct model *model, uint64_t saving_ns, unsigned percent)
{
    return saving_ns >= rule_least_saving(model, percent);
}

bool rule_idle_matters(const struct model *model, uint64_t saving_ns, unsigned percent)
{
    enum { TIMES_THE_DOUBT = 5 };

    return rule_matters(model, saving_ns, percent) &&
           saving_ns / TIMES_THE_DOUBT >= replay_unrecorded_end_ns(model->replay);
}

bool rule_user_owns(const struct site *site)
{
    return !site->line->location.library && !site->line->location.is_framework;
}

uint64_t rule_copy_cost(const struct model *model, const struct line *line,
                        enum direction direction, uint64_t bytes)
{
    struct transfer copies = copies_at(&model->copies, line, direction);
    uint64_t both_ways = copies_at(&model->copies, line, COPY_HTOD).bytes +
                         copies_at(&model->copies, line, COPY_DTOH).bytes;

    bytes = smaller(bytes, copies.bytes);
    return scaled(copies.ns, bytes, copies.bytes) +
           scaled(*SIDE_READ(model->account.by_line, line->index), bytes, both_ways);
}
