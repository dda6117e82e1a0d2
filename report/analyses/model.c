#include "report/analyses/model.h"

enum { CHART_BUCKETS = 256 };

static const struct part {
    const struct analysis *analysis;
    size_t offset;
} parts[] = {
#define ANALYSIS(name, state, member) {&name##_analysis, offsetof(struct model, member)},
#define READS(pointer, target)
#include "report/analyses/analyses.def"
};

void model_init(struct model *model, struct replay *replay, size_t chart_buckets)
{
    *model = (struct model){.replay = replay};
#define ANALYSIS(name, state, member)
#define READS(pointer, target) model->pointer = &model->target;
#include "report/analyses/analyses.def"
    chart_init(&model->memory.chart, &replay->arena, chart_buckets ? chart_buckets : CHART_BUCKETS);
}

static void *state_of(struct model *model, const struct part *part)
{
    return (char *)model + part->offset;
}

/* Unrolled, the two loops that run for every event become direct calls. */
void model_advance(struct model *model, uint64_t time)
{
#pragma GCC unroll 64
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++)
        if (part->analysis->advance)
            part->analysis->advance(state_of(model, part), model->replay, time);
}

static inline __attribute__((always_inline)) void
observe_as(struct model *model, const struct event *event, unsigned type)
{
#pragma GCC unroll 64
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++)
        if (part->analysis->types & ON(type))
            part->analysis->observe(state_of(model, part), model->replay, event);
}

void model_observe(struct model *model, const struct event *event)
{
    CALL_WITH_TYPE(event->type, observe_as, model, event)
}

static void carry_part(struct model *model, const struct part *part, struct carry *carry,
                       bool has_totals)
{
    const struct analysis *analysis = part->analysis;
    event_set missed = analysis->own_types ? analysis->own_types : analysis->types;

    if (analysis->carry_standing &&
        carry_section(carry, arena_format(&carry->scratch, "standing %s", analysis->name))) {
        analysis->carry_standing(carry, state_of(model, part), model->replay);
        carry_close(carry);
    }
    if (!has_totals)
        return;
    if (analysis->carry && carry_section(carry, analysis->name)) {
        analysis->carry(carry, state_of(model, part), model->replay);
        carry_close(carry);
    } else if (carry->is_loading &&
               (!analysis->measured || replay_measured(model->replay, analysis->measured)) &&
               (analysis->advance || (missed & model->replay->types_seen))) {
        VEC_PUSH(carry->arena, model->uncarried,
                 analysis->name ? analysis->name : "an analysis with no name");
    }
}

void model_carry(struct model *model, struct carry *carry, bool has_totals)
{
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++)
        carry_part(model, part, carry, has_totals);
    /* Any other analysis may begin afresh, but many count on this one for every site. */
    carry_check(carry, model->memory.sites.count == model->replay->allocations.sites.count);
}

void model_finish(struct model *model)
{
    coverage_settle(&model->replay->coverage, model->replay->end_ns);
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++)
        if (part->analysis->finish)
            part->analysis->finish(state_of(model, part), model->replay);
}

void model_release(struct model *model)
{
    for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++)
        if (part->analysis->release)
            part->analysis->release(state_of(model, part));
}

uint64_t model_startup_ns(const struct model *model)
{
    return startup_total_ns(&model->startup) - model->account.early_host_ns;
}

uint64_t model_active_ns(const struct model *model)
{
    const struct steps *steps = &model->steps;
    uint64_t set_up = larger(model_startup_ns(model), account_set_up_ns(&model->account)) +
                      startup_own_ns(&model->startup, model->replay);
    uint64_t active = since(set_up, replay_wall_ns(model->replay));
    uint64_t loop = since(model->step_account.pause_ns, steps->end_ns - steps->start_ns);

    /* A loop is judged by its own length, unless it is a sliver of the run. */
    return steps->count ? smaller(active, larger(loop, active / 4)) : active;
}

bool model_uses_device(const struct model *model, uint64_t ordinal)
{
    const struct device_copies *copies = SIDE_READ(model->copies.by_device, ordinal);

    return model->replay->timelines.of_device[ordinal] || model->memory.devices[ordinal] ||
           copies->sent.count || copies->received.count;
}
