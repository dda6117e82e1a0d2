#include "report/rules/rule.h"

enum { SMALLEST = 1 << 20, MANY_BLOCKS = 100, FEW_BLOCKS = 10 };

/* A site that is left with a few blocks most likely needs them until the end. */
static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        const char *maker = site->line->location.library && !site->line->location.is_framework
                                ? activity_entry_point(&used->stack->frames)
                                : NULL;
        bool is_handle = activity_is_set_up(maker);

        if ((used->leaked_bytes < SMALLEST && used->leaked_blocks < MANY_BLOCKS) ||
            !(rule_user_owns(site) || is_handle) || verdict_gives_way(verdict, site->line))
            continue;
        verdict_add(verdict,
                    (struct finding){
                        .stack = used->stack,
                        .site = site,
                        .count = used->leaked_blocks,
                        .bytes = used->leaked_bytes,
                        .urgency = MINOR,
                        .is_footnote = used->leaked_blocks <
                                       (used->frees || is_handle ? FEW_BLOCKS : MANY_BLOCKS),
                        .title = SAY("Never freed: %s of %s memory in %s block%s",
                                     BYTES(used->leaked_bytes), memory_names[site->memory],
                                     COUNT(used->leaked_blocks), PLURAL(used->leaked_blocks)),
                        .evidence = is_handle ? SAY("allocated by %s in %s", maker, site->label)
                                              : SAY("allocated in %s", site->label),
                        .advice = is_handle ? "Destroy each handle or plan after its last use, or "
                                              "create one and keep it."
                                            : "Free it after its last use; this is harmless if it "
                                              "is needed until the end.",
                    });
    }
}

const struct rule leak_rule = {apply};
