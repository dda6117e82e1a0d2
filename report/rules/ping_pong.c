#include "report/rules/rule.h"

enum { FEWEST_ROUND_TRIPS = 3 };

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        const struct site_paging *paging = SIDE_READ(model->unified.by_site, site->index);

        if (paging->round_trips < FEWEST_ROUND_TRIPS)
            continue;

        /* The first trip out and back stays, whatever is mended. */
        uint64_t moved = uvm_moved(&paging->totals);
        uint64_t saving =
            scaled(paging->gpu_stall_ns + paging->cpu_stall_ns, paging->bounced_bytes, moved);
        const char *kernel = causes_top(&paging->kernels), *host = causes_top(&paging->host_code);
        bool involves_host = paging->totals.bytes[UVM_DTOH] >= paging->totals.bytes[UVM_DTOD];

        if (!rule_matters(model, saving, 2))
            continue;
        verdict_add(
            verdict,
            (struct finding){
                .stack = used->stack,
                .count = paging->round_trips,
                .rounds = paging->round_trips,
                .bytes = moved,
                .has_saving = true,
                .saving_ns = saving,
                .title = SAY("Managed array bounces between %s: %s round trips, %s moved",
                             involves_host ? "host and GPU" : "GPUs", COUNT(paging->round_trips),
                             BYTES(moved)),
                .evidence = SAY("%s allocated in %s%s%s%s%s", BYTES(paging->largest), site->label,
                                kernel ? "; pulled by kernel " : "", kernel ? kernel : "",
                                host ? "; on the host by " : "", host ? host : ""),
                .advice = involves_host
                              ? "Keep the host's accesses out of the loop, or prefetch before them."
                              : "Give each GPU its own copy, or advise a preferred location.",
            });
    }
}

const struct rule ping_pong_rule = {apply};
