#include "report/replay/resume.h"

static void carry_process(struct carry *carry, struct replay *replay)
{
    CARRY(carry, &replay->events, &replay->now, &replay->recorded_launches,
          &replay->stepped_aside_ns);
    CARRY(carry, &replay->sampled_work, &replay->untimed_work);
    CARRY_FLAG(carry, replay->has_left_cupti);
    CARRY_FLAG(carry, replay->has_merged_streams);
    CARRY_FLAG(carry, replay->coverage.is_recording);
    (void)CARRY_TEXT_OR_NULL(carry, replay->gpu_fault);
    CARRY_VEC(carry, replay->recorded_notes, note)
        carry_record(carry, "note", RECORD_NOTE, note, sizeof *note);
    lines_carry(carry, &replay->lines);
}

static void carry_totals(struct carry *carry, struct replay *replay)
{
    struct coverage *coverage = &replay->coverage;
    uint64_t types_seen = (uint64_t)replay->types_seen;
    uint64_t higher_types_seen = (uint64_t)(replay->types_seen >> 64);

    CARRY(carry, &types_seen, &higher_types_seen, &replay->late_events, &replay->late_ns,
          &coverage->last_change, &coverage->open_ns);
    replay->types_seen = (event_set)higher_types_seen << 64 | types_seen;
    CARRY_FLAG(carry, coverage->is_limited);
    CARRY_FLAG(carry, coverage->is_open);
    kernels_carry(carry, &replay->kernels);
    (void)CARRY_LINK_OR_NULL(carry, kernel, replay->parent_kernel);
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
    const struct catalog *catalog = &replay->catalog;
    struct coverage *coverage = &replay->coverage;
    bool is_cut = coverage->cut.range || coverage->cut.from || coverage->cut.to != UINT64_MAX;
    struct allocations apart = {&replay->arena};
    struct carry carry = {true, .arena = &replay->arena, .bytes = catalog->state,
                          .size = catalog->state_size};

    if (XXH3_64bits(carry.bytes, carry.size) != catalog->digest.checksum)
        return "its digest is incomplete";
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
