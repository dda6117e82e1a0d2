#include "report/rules/rule.h"

enum { SMALLEST = 16 << 20 };

#define SHORTEST_LATE_NS (50 * NS_PER_MS)
#define LATE_ANYWAY_NS (500 * NS_PER_MS)

struct last_use {
    uint64_t time, allocated_by_then;
};

struct lateness {
    uint64_t blocks, bytes, ns;
    const struct line *freed_at;
};

struct late_free_tally {
    struct last_use of_unknown; /* by work that may have used any block */
    SIDE_TABLE(struct last_use) by_allocation;
    SIDE_TABLE(struct lateness) by_site;
};

/* Idle for most of its life, and either for long or while the program asked for more memory. */
static void on_free(struct late_free_tally *tally, const struct model *model,
                    const struct event *event)
{
    const struct allocation *freed = event->allocation;
    const struct last_use *own = SIDE_READ(tally->by_allocation, freed->index);
    const struct last_use *last = own->time > tally->of_unknown.time ? own : &tally->of_unknown;
    uint64_t now = event->record->time, idle = since(last->time, now);
    bool asked_since = model->memory.totals[MEMORY_DEVICE].bytes > last->allocated_by_then;

    if (!own->time || freed->bytes < SMALLEST || freed->site->memory != MEMORY_DEVICE ||
        idle < SHORTEST_LATE_NS || idle < since(freed->time, now) / 2 ||
        model->kernels.last_launch <= last->time || (!asked_since && idle < LATE_ANYWAY_NS))
        return;

    struct lateness *late = SIDE_ENTRY(&model->replay->arena, tally->by_site, freed->site->index);

    late->blocks++;
    late->bytes += freed->bytes;
    late->ns += idle;
    if (event->record->free.stack)
        late->freed_at = replay_stack(model->replay, event->record->free.stack)->line;
}

static void observe(void *state, const struct model *model, const struct event *event)
{
    struct last_use now = {event->record->time, model->memory.totals[MEMORY_DEVICE].bytes};
    const struct allocation *allocation = event->allocation;
    struct late_free_tally *tally = state;

    if (event->type == RECORD_ALLOC) {
        *SIDE_ENTRY(&model->replay->arena, tally->by_allocation, allocation->index) =
            (struct last_use){0};
    } else if (event->type == RECORD_FREE) {
        if (allocation && event->counts)
            on_free(tally, model, event);
    } else if (!event->record->use.address) {
        tally->of_unknown = now;
    } else if (allocation) {
        *SIDE_ENTRY(&model->replay->arena, tally->by_allocation, allocation->index) = now;
    }
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct late_free_tally *tally = state;

    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        const struct lateness *late = SIDE_READ(tally->by_site, site->index);

        if (!late->blocks || !rule_user_owns(site) ||
            late->bytes < model->memory.totals[MEMORY_DEVICE].peak_bytes / 10)
            continue;
        verdict_add(
            verdict,
            (struct finding){
                .stack = used->stack,
                .count = late->blocks,
                .bytes = late->bytes,
                .urgency = MINOR,
                .title = SAY("Freed late: %s in %s block%s, kept for %s after the last use seen",
                             BYTES(late->bytes), COUNT(late->blocks), PLURAL(late->blocks),
                             TIME(late->ns / late->blocks)),
                .evidence =
                    SAY("allocated in %s%s%s", site->label, late->freed_at ? "; freed in " : "",
                        late->freed_at ? late->freed_at->label : ""),
                .advice = "Free it after its last use, but check first: uses through stored "
                          "pointers are not seen.",
            });
    }
}

static void carry_use(struct carry *carry, struct last_use *use)
{
    CARRY(carry, last_use, .time = &use->time, .allocated_by_then = &use->allocated_by_then);
}

static void carry_tally(struct carry *carry, void *state)
{
    struct late_free_tally *tally = state;

    CARRY_PART(carry, late_free.of_unknown, carry_use(carry, &tally->of_unknown));
    CARRY_TABLE(carry, late_free.by_allocation, tally->by_allocation, use)
        carry_use(carry, use);
    CARRY_TABLE(carry, late_free.by_site, tally->by_site, late)
        CARRY(carry, late_blocks, .blocks = &late->blocks, .bytes = &late->bytes, .ns = &late->ns,
              .freed_at = &late->freed_at);
}

const struct rule late_free_rule = {
    apply, .types = ON(RECORD_ALLOC) | ON(RECORD_USE) | ON(RECORD_FREE), .observe = observe,
    .tally_size = sizeof(struct late_free_tally), .carry = carry_tally};
