#include "report/rules/rules.h"

void rule_late_free(struct model *model)
{
    VEC_EACH(each, model->memory.sites) {
        const struct site *site = *each;

        if (!site->late_blocks || !rules_user_owns(site) ||
            site->late_bytes < model->memory.totals[MEMORY_DEVICE].peak_bytes / 10)
            continue;
        rules_add(
            model,
            (struct finding){
                "late-free",
                .stack = site->stack,
                .count = site->late_blocks,
                .bytes = site->late_bytes,
                .urgency = MINOR,
                .title = SAY("Freed late: %s in %s block%s, kept for %s after the last use seen",
                             BYTES(site->late_bytes), COUNT(site->late_blocks),
                             PLURAL(site->late_blocks), TIME(site->late_ns / site->late_blocks)),
                .evidence =
                    SAY("allocated in %s%s%s", site->label, site->late_free ? "; freed in " : "",
                        site->late_free ? site->late_free->label : ""),
                .advice = "Free it after its last use, but check first: uses through stored "
                          "pointers are not seen.",
            });
    }
}
