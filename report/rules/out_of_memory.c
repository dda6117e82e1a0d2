#include "report/rules/rule.h"

static const char *holders_of(const struct model *model, const struct shortage *shortage)
{
    const char *text = shortage->held ? SAY("The program held %s:", BYTES(shortage->held))
                                      : "The program held nothing";

    for (size_t i = 0; i < MAX_HOLDERS && shortage->holders[i].site; i++)
        text = SAY("%s%s %s from %s", text, i ? ";" : "", BYTES(shortage->holders[i].bytes),
                   shortage->holders[i].site->label);
    return text;
}

static const char *advice_for(const struct shortage *shortage)
{
    const struct record_alloc_failed *failure = &shortage->first;

    if (failure->memory == MEMORY_PINNED)
        return "Pin less at once, or raise the limit on locked memory (ulimit -l).";
    if (failure->total && failure->bytes > failure->total)
        return "That is more than the whole GPU has: check how the size is computed, or split it.";
    if (failure->total && failure->bytes > failure->free + shortage->held)
        return "Freeing everything would not make room: look for other processes with nvidia-smi.";
    return "Free the largest holder before this call, or work in smaller pieces.";
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    VEC_EACH(shortage, model->memory.shortages) {
        const struct record_alloc_failed *failure = &shortage->first;
        bool knows_room = failure->total && failure->memory != MEMORY_PINNED;

        verdict_add(
            verdict,
            (struct finding){
                .rule = "out-of-memory",
                .stack = shortage->stack,
                .count = shortage->count,
                .bytes = failure->bytes,
                .urgency = FATAL,
                .title = SAY("Out of memory: %s asked for %s%s%s", api_names[failure->api],
                             BYTES(failure->bytes),
                             knows_room ? SAY(", with %s of %s free", BYTES(failure->free),
                                              BYTES(failure->total))
                                        : "",
                             shortage->count > 1 ? SAY(" (%s times)", COUNT(shortage->count)) : ""),
                .evidence = SAY("in %s. %s", shortage->site->label, holders_of(model, shortage)),
                .advice = advice_for(shortage),
            });
    }
}

const struct rule out_of_memory_rule = {"out-of-memory", apply};
