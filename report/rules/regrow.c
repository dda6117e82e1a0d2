#include "report/rules/rules.h"

enum { FEWEST_REGROWS = 8 };

void rule_regrow(struct model *model)
{
    VEC_EACH(each, model->memory.sites) {
        const struct site *site = *each;

        if (site->regrows < FEWEST_REGROWS || !rules_user_owns(site))
            continue;

        struct transfer copies =
            site->regrow_copy ? lines_transfer(site->regrow_copy, COPY_DTOD) : (struct transfer){0};
        uint64_t saving = scaled(savings_native_cost(model, site),
                                 smaller(site->regrows, site->allocations), site->allocations) +
                          scaled(copies.ns, smaller(site->regrows, copies.count), copies.count);

        if (!rules_matters(model, saving, 1))
            continue;
        rules_add(model,
                  (struct finding){
                      "regrow",
                      .stack = site->stack,
                      .count = site->regrows,
                      .bytes = site->regrown_bytes,
                      .has_saving = true,
                      .saving_ns = saving,
                      .title = SAY(
                          "Buffer regrown %s times by allocate, copy, free: %s copied to reach %s",
                          COUNT(site->regrows), BYTES(site->regrown_bytes), BYTES(site->largest)),
                      .evidence = SAY("in %s", site->label),
                      .advice = "Reserve the final size once, or double the capacity each time.",
                  });
    }
}
