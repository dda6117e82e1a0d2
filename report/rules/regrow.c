#include "report/rules/rule.h"

enum { FEWEST_REGROWS = 8 };

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        const struct regrowths *grown = SIDE_READ(model->regrowth.by_site, site->index);

        if (grown->count < FEWEST_REGROWS || !rule_user_owns(site))
            continue;

        struct transfer copies = grown->copied_at
                                     ? copies_at(&model->copies, grown->copied_at, COPY_DTOD)
                                     : (struct transfer){0};
        uint64_t saving = scaled(allocator_native_ns(&model->allocator, site),
                                 smaller(grown->count, used->allocations), used->allocations) +
                          scaled(copies.ns, smaller(grown->count, copies.count), copies.count);

        if (!rule_matters(model, saving, 1))
            continue;
        verdict_add(
            verdict,
            (struct finding){
                .stack = used->stack,
                .count = grown->count,
                .bytes = grown->bytes,
                .has_saving = true,
                .saving_ns = saving,
                .title =
                    SAY("Buffer regrown %s times by allocate, copy, free: %s copied to reach %s",
                        COUNT(grown->count), BYTES(grown->bytes), BYTES(used->largest)),
                .evidence = SAY("in %s", site->label),
                .advice = "Reserve the final size once, or double the capacity each time.",
            });
    }
}

const struct rule regrow_rule = {apply};
