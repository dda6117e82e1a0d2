#include "report/rules/rule.h"

enum { FEWEST_ROUNDS = 20, ROUNDS_PER_BLOCK = 5 };

static const char *advice_for(const struct location *location)
{
    const char *through = location->through ? location->through : "";

    if (location->library)
        return "Create the library's handle or plan once, outside the loop.";
    if (location->is_framework)
        return "Let the framework keep its cache: do not empty or disable it in the loop.";
    if (strncmp(through, "thrust::", strlen("thrust::")) == 0 && !strstr(through, "vector"))
        return "Keep the buffer outside the loop, or pass a caching allocator.";
    return *through ? "Make the object once, outside the loop, and reuse it."
                    : "Allocate once outside the loop.";
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        uint64_t repeats = since(used->peak_blocks, smaller(used->allocations, used->frees));
        uint64_t saving =
            scaled(allocator_native_ns(&model->allocator, site), repeats, used->allocations);
        uint64_t mean = used->allocations ? used->bytes / used->allocations : 0;

        /* Stream-ordered allocation is made for loops. */
        if (repeats < FEWEST_ROUNDS || used->frees < used->peak_blocks * ROUNDS_PER_BLOCK ||
            used->api == API_MALLOC_ASYNC ||
            !rule_matters(model, saving, site->line->location.through ? 0 : 1) ||
            verdict_gives_way(verdict, site->line) || verdict_explains(verdict, site->line) ||
            (site->line->location.is_framework && !frame_is_users(site->line->location.frame)))
            continue;
        verdict_add(
            verdict,
            (struct finding){
                .stack = used->stack,
                .site = site,
                .count = used->frees,
                .bytes = used->bytes,
                .has_saving = true,
                .pattern = site->line->location.through,
                .saving_ns = saving,
                .least_ns = rule_least_saving(model, 1),
                .title =
                    SAY("Allocated and freed %s times: %s %s, alive for %s", COUNT(used->frees),
                        BYTES(mean), mean == used->largest ? "each" : "on average",
                        TIME(used->lifetime_ns / used->frees)),
                .evidence = SAY("in %s", site->label),
                .advice = SAY("%s%s", advice_for(&site->line->location),
                              SIDE_READ(model->allocator.by_site, site->index)->hits
                                  ? " The pool hides this cost; a run without cuprof pays it."
                                  : ""),
            });
    }
}

const struct rule allocation_in_loop_rule = {apply};
