#include "report/rules/rule.h"

enum { FEWEST_FAULT_GROUPS = 16, SMALLEST = 1 << 20 };

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        const struct site_paging *paging = SIDE_READ(model->unified.by_site, site->index);

        if (paging->totals.gpu_fault_groups < FEWEST_FAULT_GROUPS || paging->largest < SMALLEST ||
            verdict_gives_way(verdict, site->line))
            continue;

        /* A prefetch still has to move the bytes. */
        uint64_t saving = since(paging->demanded.ns, paging->gpu_stall_ns);
        const char *kernel = causes_top(&paging->kernels);

        if (!rule_matters(model, saving, 2))
            continue;
        verdict_add(
            verdict,
            (struct finding){
                .stack = used->stack,
                .count = paging->totals.gpu_fault_groups,
                .bytes = paging->demanded.bytes,
                .has_saving = true,
                .saving_ns = saving,
                .title =
                    SAY("Managed array is paged in on demand: %s fault groups stall the GPU for %s",
                        COUNT(paging->totals.gpu_fault_groups), TIME(paging->gpu_stall_ns)),
                .evidence = SAY("%s allocated in %s%s%s", BYTES(paging->largest), site->label,
                                kernel ? "; faults in kernel " : "", kernel ? kernel : ""),
                .advice = "Call cudaMemPrefetchAsync on it before the kernel.",
            });
    }
}

const struct rule fault_storm_rule = {apply};
