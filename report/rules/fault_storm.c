#include "report/rules/rules.h"

enum { FEWEST_FAULT_GROUPS = 16, SMALLEST = 1 << 20 };

void rule_fault_storm(struct model *model)
{
    VEC_EACH(each, model->memory.sites) {
        const struct site *site = *each;
        const struct site_paging *paging = site->paging;

        if (!paging || paging->totals.gpu_fault_groups < FEWEST_FAULT_GROUPS ||
            site->largest < SMALLEST || rules_found(model, "ping-pong", site->line))
            continue;

        /* A prefetch still has to move the bytes. */
        uint64_t saving = since(paging->demanded.ns, paging->gpu_stall_ns);
        const char *kernel = causes_top(&paging->kernels);

        if (!rules_matters(model, saving, 2))
            continue;
        rules_add(
            model,
            (struct finding){
                "fault-storm",
                .stack = site->stack,
                .count = paging->totals.gpu_fault_groups,
                .bytes = paging->demanded.bytes,
                .has_saving = true,
                .saving_ns = saving,
                .title =
                    SAY("Managed array is paged in on demand: %s fault groups stall the GPU for %s",
                        COUNT(paging->totals.gpu_fault_groups), TIME(paging->gpu_stall_ns)),
                .evidence = SAY("%s allocated in %s%s%s", BYTES(site->largest), site->label,
                                kernel ? "; faults in kernel " : "", kernel ? kernel : ""),
                .advice = "Call cudaMemPrefetchAsync on it before the kernel.",
            });
    }
}
