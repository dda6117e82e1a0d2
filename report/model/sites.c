#include "report/model/model.h"

static struct site *site_new(struct model *model, const struct stack *stack, enum memory_kind kind,
                             const char *name)
{
    struct arena *arena = &model->arena;
    struct site *site = ARENA_NEW(arena, struct site);
    const char *label = stack->line->label;

    *site = (struct site){
        .line = stack->line,
        .memory = kind,
        .name = name,
        .label = name ? arena_format(arena, "\"%s\" %s", name, label) : label,
        .stack = stack,
        .peak_epoch = model->memory.totals[kind].peak_epoch,
        .paging = kind == MEMORY_MANAGED ? ARENA_NEW(arena, struct site_paging) : NULL,
    };
    VEC_PUSH(arena, model->memory.sites, site);
    return site;
}

struct site *sites_find(struct model *model, struct stack *stack, enum memory_kind kind,
                        const char *name)
{
    if (!name && stack->site[kind])
        return stack->site[kind];

    const uint64_t key[] = {(uintptr_t)stack->line, kind,
                            name ? XXH3_64bits(name, strlen(name)) : 0};
    void **slot = map_slot(&model->memory.sites_by_key, &model->arena, key, sizeof key);

    if (!*slot)
        *slot = site_new(model, stack, kind, name);
    if (!name)
        stack->site[kind] = *slot;
    return *slot;
}

/* A new peak only bumps an epoch. A site that has not changed since holds now what it held then. */
void sites_sync_peak(struct model *model, struct site *site)
{
    uint64_t epoch = model->memory.totals[site->memory].peak_epoch;

    if (site->peak_epoch != epoch) {
        site->at_peak = site->live_bytes;
        site->peak_epoch = epoch;
    }
}

/* A burst of allocations with no GPU work in between is one rise: that is set-up, not growth. */
void sites_note_rise(struct model *model, struct site *site, uint64_t time)
{
    uint64_t work = model->gpu.launches;

    if (site->live_bytes <= site->high_bytes)
        return;
    site->high_bytes = site->live_bytes;
    if (!site->rises)
        site->first_rise = time;
    if (!site->rises || (model_measured(model, MEASURED_GPU) && model->gpu.launches
                             ? work != site->work_at_rise
                             : since(site->last_rise, time) > NS_PER_MS))
        site->rises++;
    site->last_rise = time;
    site->work_at_rise = work;
}
