#include "report/rules/rule.h"

#include "report/code/launch_shape.h"

uint64_t rule_least_saving(const struct model *model, unsigned percent)
{
    return larger(NS_PER_MS, scaled(model_active_ns(model), percent, 100));
}

bool rule_matters(const struct model *model, uint64_t saving_ns, unsigned percent)
{
    return saving_ns >= rule_least_saving(model, percent);
}

uint64_t rule_least_gpu_saving(const struct model *model, unsigned percent)
{
    const struct steps *steps = &model->steps;
    uint64_t whole_ns =
        larger(steps->end_ns - steps->start_ns, model->replay->timelines.any.busy_ns);

    if (!steps->count)
        return rule_least_saving(model, percent);
    return larger(smaller(rule_least_saving(model, 1), NOTICEABLE_NS),
                  scaled(whole_ns, percent, 100));
}

bool rule_gpu_matters(const struct model *model, uint64_t saving_ns, unsigned percent)
{
    return saving_ns >= rule_least_gpu_saving(model, percent);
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

/* A copy takes one direction of the bus, so copies can only overlap kernels and each other. */
uint64_t rule_packed_ns(const struct model *model, const struct gpu_work *work)
{
    if (!work->shape)
        return work->duration / 2;

    const struct record_shape *shape = work->shape->record;
    const struct record_device *device = catalog_device(&model->replay->catalog, work->device);
    uint64_t blocks = shape_blocks(shape);

    return blocks && blocks < device->multiprocessors
               ? scaled(work->duration, blocks, device->multiprocessors)
               : work->duration;
}

bool rule_variable_is(const struct model *model, const char *name, const char *value)
{
    const char *recorded = catalog_variable(&model->replay->catalog, name);

    return recorded && strcmp(recorded, value) == 0;
}
