#include "report/rules/rules.h"

enum { FEWEST = 100 };

void rule_small_copies(struct model *model)
{
    VEC_EACH(each, model->lines) {
        const struct line *line = *each;
        struct transfer copies = line->copies ? line->copies->mergeable : (struct transfer){0};

        if (copies.count < FEWEST || line->location.library || !rules_matters(model, copies.ns, 3))
            continue;
        rules_add(
            model,
            (struct finding){
                "small-copies",
                .stack = line->stack,
                .count = copies.count,
                .bytes = copies.bytes,
                .has_saving = true,
                .saving_ns = copies.ns,
                .title = SAY("%s small copies, one right after another: %s and %s each on average",
                             COUNT(copies.count), BYTES(copies.bytes / copies.count),
                             TIME(copies.ns / copies.count)),
                .evidence = SAY("in %s", line->label),
                .advice = "Gather them into one buffer and copy that once.",
            });
    }
}
