#include "report/analyses/stalls.h"

#include "report/symbols/names.h"

#include <inttypes.h>

enum { KEY_REASON, KEY_LINE, KEY_PLACE, KEY_PLACE_REASON };

struct sampled_instruction {
    struct kernel_stalls *kernel;
    struct tally *line, *place;
    struct stack stack;
    uint64_t samples;
};

static const struct {
    const char *reason, *words;
} explanations[] = {
    {"long_scoreboard", "waiting for global or local memory"},
    {"short_scoreboard", "waiting for shared memory or a special function"},
    {"wait", "waiting for the result of earlier arithmetic"},
    {"math_pipe_throttle", "the arithmetic units are full"},
    {"not_selected", "ready, but another warp was issued: the scheduler is full"},
    {"selected", "issuing an instruction"},
    {"barrier", "waiting at a barrier for the block's other warps"},
    {"membar", "waiting at a memory fence"},
    {"lg_throttle", "the queue of global and local memory instructions is full"},
    {"mio_throttle", "the queue of shared memory and special instructions is full"},
    {"tex_throttle", "the texture queue is full"},
    {"imc_miss", "waiting for constant memory"},
    {"no_instructions", "waiting for instructions to be fetched"},
    {"branch_resolving", "waiting for a branch target"},
    {"dispatch_stall", "held back by the dispatcher"},
    {"drain", "finished, and waiting for its stores to complete"},
    {"sleeping", "asleep or yielded"},
    {"warpgroup_arrive", "waiting for its warpgroup"},
    {"gmma", "waiting for a tensor core operation"},
    {"misc", "other hardware reasons"},
};

const char *stalls_explain(const char *reason)
{
    for (size_t i = 0; i < COUNT_OF(explanations); i++)
        if (strcmp(reason, explanations[i].reason) == 0)
            return explanations[i].words;
    return reason;
}

static struct tally *tally_of(struct stalls *stalls, struct replay *replay, uint64_t kind,
                              const void *owner, uint64_t a, uint64_t b)
{
    const uint64_t key[] = {kind, (uintptr_t)owner, a, b};
    void **slot = map_slot(&stalls->tallies, &replay->arena, key, sizeof key);

    if (!*slot)
        *slot = ARENA_NEW(&replay->arena, struct tally);
    return *slot;
}

/* A source line and its caller, or without -lineinfo a single instruction. */
static struct sampled_instruction *first_sampled(struct stalls *stalls, struct replay *replay,
                                                 const struct record_instruction *instruction)
{
    struct sampled_instruction *sampled = ARENA_NEW(&replay->arena, struct sampled_instruction);
    size_t index = kernels_find(&replay->kernels, instruction->function)->index;
    const char *file = catalog_string(&replay->catalog, instruction->file);

    sampled->kernel = SIDE_ENTRY(&replay->arena, stalls->by_kernel, index);
    sampled->stack.frames = inlined_frames(&stalls->inlined, &replay->lines.resolver, instruction);
    sampled->line = tally_of(stalls, replay, KEY_LINE, sampled->kernel, instruction->file,
                             file ? instruction->line : instruction->offset);

    const struct frame *caller = inlined_caller(&sampled->stack.frames);
    struct tally *place = tally_of(stalls, replay, KEY_PLACE, sampled->line,
                                   caller ? (uintptr_t)caller->file : 0, caller ? caller->line : 0);

    if (!place->name) {
        place->instruction = instruction;
        place->file = file;
        place->whole_line = sampled->line;
        place->caller = caller;
        place->name = file ? arena_format(&replay->arena, "%s:%" PRIu64, names_basename(file),
                                          instruction->line)
                           : arena_format(&replay->arena, "+0x%" PRIx64, instruction->offset);
        VEC_PUSH(&replay->arena, sampled->kernel->places, place);
    }
    sampled->place = place;
    return sampled;
}

static void add_to_sums(struct stalls *stalls, struct replay *replay, struct kernel_stalls *kernel,
                        const struct record_samples *event)
{
    const uint64_t key[] = {event->instruction, event->reason};
    void **slot = map_slot(&stalls->tallies, &replay->arena, key, sizeof key);

    if (!*slot) {
        *slot = ARENA_NEW(&replay->arena, struct record_samples);
        VEC_PUSH(&replay->arena, stalls->sums, *slot);
        VEC_PUSH(&replay->arena, kernel->sums, *slot);
    }

    struct record_samples *sum = *slot;

    *sum = (struct record_samples){0, event->instruction, event->reason, sum->count + event->count,
                                   sum->not_issued + event->not_issued};
}

static void on_samples(struct stalls *stalls, struct replay *replay,
                       const struct record_samples *event)
{
    const struct catalog *catalog = &replay->catalog;
    struct definition *definition = catalog_find(catalog, RECORD_INSTRUCTION, event->instruction);

    if (!definition)
        return;
    if (!definition->derived)
        definition->derived = first_sampled(stalls, replay, &definition->record.instruction);

    struct sampled_instruction *sampled = definition->derived;
    struct kernel_stalls *kernel = sampled->kernel;
    struct tally *place = sampled->place;
    struct tally *reason = tally_of(stalls, replay, KEY_REASON, kernel, event->reason, 0);
    struct tally *both = tally_of(stalls, replay, KEY_PLACE_REASON, place, event->reason, 0);

    if (!reason->name) {
        reason->name = catalog_string_or(catalog, event->reason, "unknown");
        VEC_PUSH(&replay->arena, kernel->reasons, reason);
    }
    add_to_sums(stalls, replay, kernel, event);
    kernel->samples += event->count;
    reason->samples += event->count;
    place->samples += event->count;
    both->samples += event->count;
    sampled->line->samples += event->count;
    sampled->samples += event->count;
    if (sampled->samples >= place->stack_samples) {
        place->stack_samples = sampled->samples;
        place->stack = &sampled->stack;
    }
    if (both->samples >= place->reason_samples) {
        place->reason_samples = both->samples;
        place->reason = reason->name;
    }
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record_sample_totals *totals = &event->record->sample_totals;
    struct stalls *stalls = state;

    if (event->type == RECORD_SAMPLES) {
        on_samples(stalls, replay, &event->record->samples);
        return;
    }
    stalls->samples += totals->total;
    stalls->dropped += totals->dropped;
    stalls->period = larger(stalls->period, totals->period);
    stalls->has_overflowed |= totals->overflowed != 0;
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct stalls *stalls = state;

    CARRY(carry, stalls, .samples = &stalls->samples, .dropped = &stalls->dropped,
          .period = &stalls->period, .has_overflowed = &stalls->has_overflowed);
    CARRY_EACH(carry, stalls.sums, stalls->sums, index) {
        struct record_samples samples =
            carry->is_loading ? (struct record_samples){0} : *stalls->sums.at[index];

        CARRY_EVENT(carry, sample_sum.samples, samples);
        if (carry->is_loading)
            on_samples(stalls, replay, &samples);
    }
}

const struct analysis stalls_analysis = {ON(RECORD_SAMPLES) | ON(RECORD_SAMPLE_TOTALS), observe,
                                         .name = "stalls", .carry = carry_state};
