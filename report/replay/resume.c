#include "report/replay/resume.h"

#include "report/input/migration.h"

static void carry_mine(struct carry *carry, struct resolver *resolver)
{
    const char *text = stacks_mine(resolver)->text;

    if (CARRY(carry, process, .mine = &text) && carry->is_loading)
        stacks_adopt_mine(resolver, text);
}

static void carry_process(struct carry *carry, struct replay *replay)
{
    CARRY(carry, process, .events = &replay->events,
          .recorded_launches = &replay->recorded_launches,
          .stepped_aside_ns = &replay->stepped_aside_ns, .sampled_work = &replay->sampled_work,
          .untimed_work = &replay->untimed_work, .has_left_cupti = &replay->has_left_cupti,
          .has_merged_streams = &replay->has_merged_streams,
          .is_recording = &replay->coverage.is_recording, .gpu_fault = &replay->gpu_fault);
    CARRY_BELOW(carry, process.now, replay->now, 2 * TRACE_MAX_AMOUNT);
    CARRY_VEC(carry, process.notes, replay->recorded_notes, note)
        CARRY_EVENT(carry, note.note, *note);
    carry_mine(carry, &replay->lines.resolver);
    lines_carry(carry, &replay->lines);
}

static void carry_totals(struct carry *carry, struct replay *replay)
{
    struct coverage *coverage = &replay->coverage;
    uint64_t types_seen = (uint64_t)replay->types_seen;
    uint64_t higher_types_seen = (uint64_t)(replay->types_seen >> 64);

    CARRY(carry, totals, .types_seen = &types_seen, .higher_types_seen = &higher_types_seen,
          .late_events = &replay->late_events, .late_ns = &replay->late_ns,
          .last_change = &coverage->last_change, .open_ns = &coverage->open_ns,
          .is_limited = &coverage->is_limited, .is_open = &coverage->is_open);
    replay->types_seen = (event_set)higher_types_seen << 64 | types_seen;
    kernels_carry(carry, &replay->kernels);
    CARRY(carry, totals, .parent_kernel = &replay->parent_kernel);
    scopes_carry(carry, &replay->scopes);
    timelines_carry(carry, &replay->timelines);
}

static bool begin(struct carry *carry, const char *section)
{
    return carry_check(carry, carry_section(carry, section));
}

static void carry_all(struct carry *carry, struct replay *replay, struct allocations *allocations,
                      listener_carrier *carry_listener)
{
    bool has_totals = allocations == &replay->allocations;

    if (begin(carry, "process")) {
        carry_process(carry, replay);
        allocations_carry(carry, allocations);
        carry_close(carry);
    }
    if (has_totals && begin(carry, "totals")) {
        carry_totals(carry, replay);
        carry_close(carry);
    }
    if (!carry->fault)
        carry_listener(replay->listener.context, carry, has_totals);
}

void resume_save(struct replay *replay, listener_carrier *carry_listener, struct carry *carry)
{
    carry_all(carry, replay, &replay->allocations, carry_listener);
}

static void forget(struct replay *replay)
{
    allocations_clear(&replay->allocations);
    replay->allocations = (struct allocations){&replay->arena};
    replay->timelines = (struct timelines){0};
    replay->now = replay->digested_ns = 0;
}

const char *resume_load(struct replay *replay, listener_carrier *carry_listener)
{
    struct catalog *catalog = &replay->catalog;
    struct coverage *coverage = &replay->coverage;
    bool is_cut = coverage->cut.range || coverage->cut.from || coverage->cut.to != UINT64_MAX;
    struct allocations apart = {&replay->arena};
    struct carry carry = {.arena = &replay->arena};

    if (XXH3_64bits(catalog->state, catalog->state_size) != catalog->digest.checksum)
        return "its digest is incomplete";

    const char *fault = migration_update(catalog);

    if (fault)
        return fault;
    carry_load(&carry, catalog->state, catalog->state_size);
    replay->digested_ns = catalog->digest.until;
    carry_all(&carry, replay, is_cut ? &apart : &replay->allocations, carry_listener);
    carry_end(&carry);
    if (carry.fault) {
        forget(replay);
    } else if (is_cut) {
        replay->is_cut_moved = coverage->cut.from < replay->digested_ns;
        coverage->cut.from = larger(coverage->cut.from, replay->digested_ns);
        coverage_settle(coverage, 0);
        for (const struct allocation *live = apart.live; live; live = live->hh.next)
            replay_enter(replay, live);
    }
    allocations_clear(&apart);
    return carry.fault;
}
