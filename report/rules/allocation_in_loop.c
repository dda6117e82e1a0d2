#include "report/rules/rules.h"

enum { FEWEST_ROUNDS = 20, ROUNDS_PER_BLOCK = 5 };

void rule_allocation_in_loop(struct model *model)
{
    VEC_EACH(each, model->memory.sites) {
        const struct site *site = *each;
        uint64_t repeats = since(site->peak_blocks, smaller(site->allocations, site->frees));
        uint64_t saving = scaled(savings_native_cost(model, site), repeats, site->allocations);
        uint64_t mean = site->allocations ? site->bytes / site->allocations : 0;

        /* Stream-ordered allocation is made for loops. */
        if (repeats < FEWEST_ROUNDS || site->frees < site->peak_blocks * ROUNDS_PER_BLOCK ||
            site->api == API_MALLOC_ASYNC || !rules_matters(model, saving, 1) ||
            rules_found(model, "regrow", site->line))
            continue;
        rules_add(
            model,
            (struct finding){
                "allocation-in-loop",
                .stack = site->stack,
                .count = site->frees,
                .bytes = site->bytes,
                .has_saving = true,
                .saving_ns = saving,
                .title =
                    SAY("Allocated and freed %s times: %s %s, alive for %s", COUNT(site->frees),
                        BYTES(mean), mean == site->largest ? "each" : "on average",
                        TIME(site->lifetime_ns / site->frees)),
                .evidence = SAY("in %s", site->label),
                .advice = SAY(
                    "%s%s",
                    site->line->location.library
                        ? "Create the library's handle or plan once, outside the loop."
                    : site->line->location.is_framework ? "Let the framework keep its cache: do "
                                                          "not empty or disable it in the loop."
                    : site->line->location.through
                        ? "Keep the buffer outside the loop, or pass a caching allocator."
                        : "Allocate once outside the loop.",
                    site->hits ? " The pool hides this cost; a run without cuprof pays it." : ""),
            });
    }
}
