#include "report/commands/gate.h"

#include "common/settings/membership.h"

#include <string.h>
#include <sys/wait.h>

#define SAY(...) arena_format(&run->sources.arena, __VA_ARGS__)

static const char *why_nothing_counts(struct run *run, struct replay *replay)
{
    const struct cut *cut = &replay->coverage.cut;
    const char *name = replay_process_name(replay);

    if (cut->range && !replay->coverage.ranges.count)
        return SAY("%s has no range named %s", name, cut->range);
    if (cut->from && cut->from >= replay->end_ns)
        return SAY("--from is past the end of %s, at %s", name, TIME(replay->end_ns));
    return SAY("%s recorded nothing%s", name,
               cut->range || cut->from || cut->to != UINT64_MAX ? " inside the cut"
                                                                : ": its window never opened");
}

static int32_t rank_at(const struct run *run, size_t index)
{
    return run->profiles.at[index]->replay->header.identity.rank;
}

/* A script's other programs need not have the range, so one process for each rank is enough. */
const char *gate_why_nothing_counts(struct run *run)
{
    bool counts = false;

    for (size_t i = 0; i < run->profiles.count; i++) {
        struct replay *replay = run->profiles.at[i]->replay;

        counts |= !replay->coverage.is_limited || replay_wall_ns(replay);
        if (i + 1 < run->profiles.count && rank_at(run, i + 1) == rank_at(run, i))
            continue;
        if (!counts)
            return why_nothing_counts(run, replay);
        counts = false;
    }
    return NULL;
}

/* Ranks are counted job by job, so that one job's trace cannot stand in for another's. */
static const char *why_a_rank_is_missing(struct run *run)
{
    struct attendance {
        const struct trace_identity *job;
        uint32_t first_absent;
    };
    struct arena *arena = &run->sources.arena;
    VEC(struct attendance *) jobs = {0};
    struct map by_id = {0};

    VEC_EACH(profile, run->profiles) {
        const struct trace_identity *identity = &(*profile)->replay->header.identity;
        void **slot = map_text_slot(&by_id, arena, SAY("%u %s", identity->ranks, identity->run));

        if (!*slot) {
            *slot = ARENA_NEW(arena, struct attendance);
            VEC_PUSH(arena, jobs, *slot);
        }

        struct attendance *seen = *slot;

        seen->job = identity;
        seen->first_absent += identity->rank == (int32_t)seen->first_absent;
    }
    VEC_EACH(seen, jobs)
        if ((*seen)->first_absent < (*seen)->job->ranks)
            return SAY("rank %u of %u left no trace", (*seen)->first_absent, (*seen)->job->ranks);
    return NULL;
}

/* A wrapper counts the traces of its command: those of one rank, or outside a job all of them. */
static const char *family_of(struct run *run, const struct trace_identity *identity)
{
    return SAY("%d %s", membership_namer_of(identity->run) ? -1 : identity->rank, identity->run);
}

static const char *why_a_trace_is_missing(struct run *run)
{
    struct arena *arena = &run->sources.arena;
    struct map present = {0};

    VEC_EACH(profile, run->profiles) {
        void **slot =
            map_text_slot(&present, arena, family_of(run, &(*profile)->replay->header.identity));

        *slot = (void *)((uintptr_t)*slot + 1);
    }
    VEC_EACH(profile, run->profiles) {
        const struct trace_header *header = &(*profile)->replay->header;
        uintptr_t count =
            (uintptr_t)*map_text_slot(&present, arena, family_of(run, &header->identity));

        if (count < header->progress.run_traces)
            return SAY("the command left %s traces, and %s of them %s gone",
                       COUNT(header->progress.run_traces),
                       COUNT(header->progress.run_traces - count),
                       header->progress.run_traces - count == 1 ? "is" : "are");
    }
    return NULL;
}

const char *gate_why_run_is_short(struct run *run, const struct run_options *options)
{
    const char *why = gate_why_nothing_counts(run);

    if (why)
        return why;
    VEC_EACH(profile, run->profiles)
        if ((*profile)->replay->is_cut_moved || (*profile)->model.uncarried.count)
            return SAY("for that, --keep holds only what %s did from %s on",
                       replay_process_name((*profile)->replay),
                       TIME((*profile)->replay->digested_ns));
    if (run->sources.mixed_folder)
        return SAY("%s holds several runs; choose with --run", run->sources.mixed_folder);
    if (options->rank >= 0 || options->pid >= 0)
        return NULL;
    if (run->sources.empty_files.count)
        return SAY("%s lacks a process's records", run->sources.empty_files.at[0]);
    why = why_a_rank_is_missing(run);
    return why || run->sources.has_chosen_trace ? why : why_a_trace_is_missing(run);
}

const char *gate_why_run_failed(struct run *run, const struct run_options *options)
{
    int status = 0;

    VEC_EACH(profile, run->profiles) {
        struct replay *replay = (*profile)->replay;
        const struct trace_progress *progress = &replay->header.progress;

        if (replay->gpu_fault)
            return SAY("the GPU faulted in %s (%s)", replay_process_name(replay),
                       replay->gpu_fault);
        if (progress->ending != ENDING_UNKNOWN && progress->ending_code)
            return SAY("%s failed (%s)", replay_process_name(replay), replay_ending(replay));
        status = status ? status : (int)progress->command_status;
    }
    if (!status || options->rank >= 0 || options->pid >= 0 || run->sources.has_chosen_trace)
        return NULL;
    return WIFSIGNALED(status) ? SAY("its command failed (killed by signal %d)", WTERMSIG(status))
                               : SAY("its command failed (exit %d)", WEXITSTATUS(status));
}

bool gate_lacks_graph_work(const struct profile *profile)
{
    bool has_launched = false;

    VEC_EACH(call, profile->model.calls.list)
        has_launched |= (*call)->api == API_GRAPH_LAUNCH;
    return has_launched && replay_measured(profile->replay, MEASURED_GPU) &&
           !profile->replay->timelines.any.busy_until;
}

bool gate_doubts_cupti(const struct profile *profile)
{
    const struct replay *replay = profile->replay;

    return replay->has_left_cupti || gate_lacks_graph_work(profile) ||
           (replay_measured(replay, MEASURED_GPU) && replay_missing_launches(replay));
}

/* What a rule would object to, had the process been recorded with other sources of data. */
static const char *objection_if(struct profile *profile, const char *rule, uint64_t measured,
                                uint32_t options)
{
    struct trace_header *header = &profile->replay->header, actual = *header;

    header->progress.measured = measured;
    header->identity.options = options;

    const char *objection = rules_why_blind(rule, &profile->model);

    *header = actual;
    return objection;
}

static const char *why_blind(struct profile *profile, const char *rule, uint64_t excused,
                             uint32_t options)
{
    const struct replay *replay = profile->replay;
    uint64_t measured = replay->header.progress.measured;
    /* A rule that reads the GPU's timeline also reads the calls that fed it. */
    uint64_t usable = measured & MEASURED_CALLS ? measured : measured & ~(uint64_t)MEASURED_GPU;
    const char *objection = objection_if(profile, rule, usable | excused, options);

    /* This rule finds slow loads without CUPTI, but learns of compiling only from it. */
    bool is_slow_start = strcmp(rule, "slow-start") == 0;

    if (objection)
        return objection;
    if (is_slow_start && !(measured & MEASURED_GPU))
        return "did not record what that rule needs";
    usable &= ~(uint64_t)(MEASURED_GPU | MEASURED_UVM);
    if (gate_doubts_cupti(profile) &&
        (is_slow_start || objection_if(profile, rule, usable | excused, options)))
        return "has GPU activity that left no record";
    return NULL;
}

const char *gate_why_rule_is_blind(struct profile *profile, const char *rule, bool needs_deep)
{
    struct replay *replay = profile->replay;
    uint32_t options = replay->header.identity.options;
    bool is_any = strcmp(rule, "any") == 0, has_managed = false;

    VEC_EACH(used, profile->model.memory.sites)
        has_managed |= (*used)->site->memory == MEMORY_MANAGED;

    /* A trace in format 1 is held only to the rules that its release had. */
    uint64_t excused =
        (has_managed ? 0 : MEASURED_UVM) |
        (replay->header.identity.version == 1 ? MEASURED_HOST | MEASURED_ALL_CALLS : 0);

    for (size_t i = 0; i < RULE_COUNT; i++) {
        const char *name = rules_name(i), *why = NULL;

        if (is_any)
            why = why_blind(profile, name, excused, options | (needs_deep ? 0 : TRACE_DEEP));
        else if (strcmp(name, rule) == 0)
            why = why_blind(profile, name, 0, options);
        if (why)
            return arena_format(&replay->arena, "%s%s%s%s %s", is_any ? "for " : "",
                                is_any ? name : "", is_any ? ", " : "", replay_process_name(replay),
                                why);
    }
    return NULL;
}
