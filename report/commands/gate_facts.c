#include "report/commands/gate_facts.h"

#include "common/settings/membership.h"
#include "report/rules/needs.h"

#include <sys/wait.h>

#define SAY(...) arena_format(&facts->run->sources.arena, __VA_ARGS__)

struct attendance {
    uint32_t ranks, first_absent;
};

/* A wrapper counts the traces of its command: those of one rank, or outside a job all of them. */
struct counted_trace {
    const uint64_t *present;
    uint64_t expected;
};

static const char *why_nothing_counts(struct gate_facts *facts, struct replay *replay)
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

/* A script's other programs need not have the range, so one process for each rank is enough. */
static void note_cut(struct gate_facts *facts, struct replay *replay)
{
    bool is_new_rank = !facts->processes || facts->latest_rank != replay->header.identity.rank;
    bool counts = !replay->coverage.is_limited || replay_wall_ns(replay);

    if (is_new_rank && !facts->why_nothing_counts)
        facts->why_nothing_counts = facts->why_not_in_latest;
    if (is_new_rank || facts->why_not_in_latest)
        facts->why_not_in_latest = counts ? NULL : why_nothing_counts(facts, replay);
    facts->latest_rank = replay->header.identity.rank;
}

/* Ranks are counted job by job, so that one job's trace cannot stand in for another's. */
static void note_rank(struct gate_facts *facts, const struct trace_identity *identity)
{
    struct arena *arena = &facts->run->sources.arena;
    void **slot =
        map_text_slot(&facts->jobs_by_id, arena, SAY("%u %s", identity->ranks, identity->run));

    if (!*slot)
        VEC_PUSH(arena, facts->jobs, *slot = ARENA_NEW(arena, struct attendance));

    struct attendance *seen = *slot;

    seen->ranks = identity->ranks;
    seen->first_absent += identity->rank == (int32_t)seen->first_absent;
}

static void note_trace(struct gate_facts *facts, const struct trace_header *header)
{
    const struct trace_identity *identity = &header->identity;
    struct arena *arena = &facts->run->sources.arena;
    void **slot = map_text_slot(
        &facts->families, arena,
        SAY("%d %s", membership_namer_of(identity->run) ? -1 : identity->rank, identity->run));
    uint64_t *present = *slot ? *slot : (*slot = ARENA_NEW(arena, uint64_t));

    ++*present;
    VEC_PUSH(arena, facts->counted, (struct counted_trace){present, header->progress.run_traces});
}

static const char *why_failed(struct gate_facts *facts, struct replay *replay)
{
    const struct trace_progress *progress = &replay->header.progress;

    if (replay->gpu_fault)
        return SAY("the GPU faulted in %s (%s)", replay_process_name(replay), replay->gpu_fault);
    if (progress->ending != ENDING_UNKNOWN && progress->ending_code)
        return SAY("%s failed (%s)", replay_process_name(replay), replay_ending(replay));
    return NULL;
}

static bool lacks_graph_work(const struct profile *profile)
{
    bool has_launched = false;

    VEC_EACH(call, profile->model.calls.list)
        has_launched |= (*call)->api == API_GRAPH_LAUNCH;
    return has_launched && replay_measured(profile->replay, MEASURED_GPU) &&
           !profile->replay->timelines.any.busy_until;
}

static const char *why_blind(const struct profile *profile, const struct rule_row *row,
                             bool doubts_cupti)
{
    const char *why = rules_why_blind(row->name, &profile->model);

    if (!why && ((row->needs | row->partly_needs) & NEEDS_FROM_CUPTI) && doubts_cupti)
        return "has GPU activity that left no record";
    return why;
}

static void note_silence(struct gate_facts *facts, const struct profile *profile,
                         const struct rule_row *row, bool doubts_cupti)
{
    struct silence *silence = &facts->silences[row - rule_rows];
    const char *why = why_blind(profile, row, doubts_cupti);
    const char *excuse = needs_why_not_offered(&profile->model, row->needs | row->partly_needs);

    silence->left_out = silence->left_out ? silence->left_out : excuse;
    if (why && !silence->blind_if_named)
        silence->blind_if_named = SAY("%s %s", replay_process_name(profile->replay), why);
    if (why && !excuse && !silence->blind)
        silence->blind = SAY("for %s, %s %s", row->name, replay_process_name(profile->replay), why);
}

void gate_facts_add(struct gate_facts *facts, const struct profile *profile)
{
    struct replay *replay = profile->replay;
    bool lacks_graphs = lacks_graph_work(profile);
    bool doubts_cupti = replay->has_left_cupti || lacks_graphs ||
                        (replay_measured(replay, MEASURED_GPU) && replay_missing_launches(replay));

    note_cut(facts, replay);
    note_rank(facts, &replay->header.identity);
    note_trace(facts, &replay->header);
    for (const struct rule_row *row = rule_rows; row < rule_rows + RULE_COUNT; row++)
        note_silence(facts, profile, row, doubts_cupti);
    if (!facts->why_kept_part && (replay->is_cut_moved || profile->model.uncarried.count))
        facts->why_kept_part = SAY("for that, --keep holds only what %s did from %s on",
                                   replay_process_name(replay), TIME(replay->digested_ns));
    if (!facts->why_failed)
        facts->why_failed = why_failed(facts, replay);
    if (!facts->command_status)
        facts->command_status = (int)replay->header.progress.command_status;
    facts->is_simulated |= replay->header.identity.options & TRACE_SIMULATED;
    facts->is_windowed |= replay->coverage.is_limited;
    facts->has_late_time |= replay_has_late_time(replay);
    facts->lacks_graph_work |= lacks_graphs;
    facts->doubts_cupti |= doubts_cupti;
    facts->steps += profile->model.steps.count;
    facts->processes++;
}

void gate_facts_add_job(struct gate_facts *facts, const struct job *job)
{
    facts->workers = job->workers.count;
}

static const char *why_a_process_is_missing(struct gate_facts *facts)
{
    const struct sources *sources = &facts->run->sources;

    if (sources->empty_files.count)
        return SAY("%s lacks a process's records", sources->empty_files.at[0]);
    VEC_EACH(seen, facts->jobs)
        if ((*seen)->first_absent < (*seen)->ranks)
            return SAY("rank %u of %u left no trace", (*seen)->first_absent, (*seen)->ranks);
    VEC_EACH(trace, facts->counted) {
        uint64_t gone = since(*trace->present, trace->expected);

        if (gone && !sources->has_chosen_trace)
            return SAY("the command left %s traces, and %s of them %s gone", COUNT(trace->expected),
                       COUNT(gone), gone == 1 ? "is" : "are");
    }
    return NULL;
}

static bool is_one_process_chosen(const struct run *run)
{
    return run->options.rank >= 0 || run->options.pid >= 0;
}

static const char *why_run_is_short(struct gate_facts *facts)
{
    const struct run *run = facts->run;
    const char *why = facts->why_nothing_counts  ? facts->why_nothing_counts
                      : facts->why_not_in_latest ? facts->why_not_in_latest
                                                 : facts->why_kept_part;

    if (why)
        return why;
    if (run->sources.mixed_folder)
        return SAY("%s holds several runs; choose with --run", run->sources.mixed_folder);
    return is_one_process_chosen(run) ? NULL : why_a_process_is_missing(facts);
}

/* A run that failed has not done all of its work, so its totals say nothing of a good one's. */
static const char *why_run_failed(struct gate_facts *facts)
{
    int status = facts->command_status;

    if (facts->why_failed || !status || is_one_process_chosen(facts->run) ||
        facts->run->sources.has_chosen_trace)
        return facts->why_failed;
    return WIFSIGNALED(status) ? SAY("its command failed (killed by signal %d)", WTERMSIG(status))
                               : SAY("its command failed (exit %d)", WEXITSTATUS(status));
}

const char *gate_why_unfit(struct gate_facts *facts)
{
    const char *why = why_run_is_short(facts);

    return why ? why : why_run_failed(facts);
}

bool gate_rule_applies(const struct gate_facts *facts, enum rule_id rule)
{
    return !rule_rows[rule].is_of_job || facts->workers > 1;
}

const char *gate_why_findings_are_short(struct gate_facts *facts, const struct gate_facts *other)
{
    for (enum rule_id rule = 0; rule < RULE_COUNT; rule++) {
        const struct silence *silence = &facts->silences[rule];

        if (!gate_rule_applies(facts, rule))
            continue;
        if (silence->blind)
            return silence->blind;
        if (silence->left_out && gate_rule_applies(other, rule) && !other->silences[rule].left_out)
            return SAY("only the other run could be judged for %s (%s)", rule_rows[rule].name,
                       silence->left_out);
    }
    return NULL;
}
