#include "report/rules/rule.h"

#define NOT_RECORDED "did not record what that rule needs"
#define PARTIAL "left a partial trace, or lost records"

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

const char *rule_needs_calls(const struct model *model)
{
    return replay_measured(model->replay, MEASURED_CALLS) ? NULL : NOT_RECORDED;
}

const char *rule_needs_uvm(const struct model *model)
{
    return replay_measured(model->replay, MEASURED_UVM) ? NULL : NOT_RECORDED;
}

const char *rule_needs_gpu(const struct model *model)
{
    return replay_saw_gpu(model->replay) ? NULL : NOT_RECORDED;
}

const char *rule_needs_all_gpu_records(const struct model *model)
{
    if (!replay_saw_gpu(model->replay))
        return NOT_RECORDED;
    if (replay_has_late_time(model->replay))
        return "has records that came too late for --keep";
    return replay_lacks(model->replay, LOSS_GPU) && !replay_lacks_only_latest_work(model->replay)
               ? "has GPU work that left no record"
               : NULL;
}

const char *rule_needs_all_calls(const struct model *model)
{
    return replay_measured(model->replay, MEASURED_ALL_CALLS) ? rule_needs_all_gpu_records(model)
                                                              : NOT_RECORDED;
}

const char *rule_needs_deep(const struct model *model)
{
    return model->replay->header.identity.options & TRACE_DEEP ? rule_needs_gpu(model)
                                                               : "was not run with --deep";
}

const char *rule_needs_whole_trace(const struct model *model)
{
    if (model->replay->is_cut_moved || model->uncarried.count)
        return "has only its latest events for that, because of --keep";
    return replay_is_complete(model->replay) && !replay_lost_records(model->replay) ? NULL
                                                                                    : PARTIAL;
}

const char *rule_needs_all_frees(const struct model *model)
{
    if (replay_lacks(model->replay, LOSS_MEMORY))
        return PARTIAL;
    return model->replay->gpu_fault ? "had a GPU fault, after which no free succeeds" : NULL;
}
