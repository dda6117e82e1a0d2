#include "report/commands/gate.h"

#include "common/settings/membership.h"
#include "report/commands/commands.h"
#include "report/rules/needs.h"
#include "report/runs/job.h"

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

static const char *why_blind(const struct profile *profile, const struct rule_row *row)
{
    const char *why = rules_why_blind(row->name, &profile->model);

    if (!why && ((row->needs | row->partly_needs) & NEEDS_FROM_CUPTI) && gate_doubts_cupti(profile))
        return "has GPU activity that left no record";
    return why;
}

static const char *why_not_offered(const struct profile *profile, const struct rule_row *row)
{
    return needs_why_not_offered(&profile->model, row->needs | row->partly_needs);
}

/* What a rule's silence on a run is worth. Each is NULL, or the first process's reason. */
struct silence {
    const char *blind;    /* it was asked for or offered, and could not be judged */
    const char *left_out; /* it was not offered */
};

static struct silence silence_of(struct run *run, const struct rule_row *row, bool is_named)
{
    struct silence silence = {0};

    VEC_EACH(profile, run->profiles) {
        const char *excuse = is_named ? NULL : why_not_offered(*profile, row);
        const char *why = excuse ? NULL : why_blind(*profile, row);

        silence.left_out = silence.left_out ? silence.left_out : excuse;
        if (why && !silence.blind)
            silence.blind = SAY("%s%s %s", is_named ? "" : SAY("for %s, ", row->name),
                                replay_process_name((*profile)->replay), why);
    }
    return silence;
}

const char *gate_why_findings_are_short(struct run *run, struct run *other)
{
    for (const struct rule_row *row = rule_rows; row < rule_rows + RULE_COUNT; row++) {
        if (row->is_of_job)
            continue;

        struct silence silence = silence_of(run, row, false);

        if (silence.blind)
            return silence.blind;
        if (silence.left_out && !silence_of(other, row, false).left_out)
            return SAY("only the other run could be judged for %s (%s)", row->name,
                       silence.left_out);
    }
    return NULL;
}

static bool has_fired(const struct verdict *verdict, uint64_t rules)
{
    bool any = false;

    VEC_EACH(finding, verdict->findings) {
        if (!(rules >> finding->id & 1))
            continue;
        complain("failed on %s: %s; %s", finding->rule, finding->title, finding->evidence);
        any = true;
    }
    return any;
}

/* Rules with the same reason are named together. */
static void name_left_out(struct run *run, const char *reasons[RULE_COUNT])
{
    const char *text = NULL;

    for (size_t i = 0; i < RULE_COUNT; i++) {
        const char *reason = reasons[i], *names = NULL;

        for (size_t j = i; reason && j < RULE_COUNT; j++) {
            if (reasons[j] && strcmp(reasons[j], reason) == 0) {
                names = names ? SAY("%s, %s", names, rule_rows[j].name) : rule_rows[j].name;
                reasons[j] = NULL;
            }
        }
        if (names)
            text = SAY("%s%s%s (%s)", text ? text : "", text ? "; " : "", names, reason);
    }
    if (text)
        complain("--fail-on any left out %s", text);
}

static bool can_judge(struct run *run, const struct job *job, const struct gate_rules *rules)
{
    const char *left_out[RULE_COUNT] = {0};

    for (size_t i = 0; i < RULE_COUNT; i++) {
        bool is_named = rules->named >> i & 1;

        if (!is_named && !rules->has_any)
            continue;

        struct silence silence = {0};

        if (!rule_rows[i].is_of_job || job->workers.count > 1)
            silence = silence_of(run, &rule_rows[i], is_named);
        else if (is_named)
            silence.blind = "that rule needs several processes that use a GPU";
        else
            silence.left_out = "needs several processes";
        if (silence.blind) {
            complain("--fail-on %s cannot be checked: %s", is_named ? rule_rows[i].name : "any",
                     silence.blind);
            return false;
        }
        left_out[i] = silence.left_out;
    }
    name_left_out(run, left_out);
    return true;
}

int gate_check(struct run *run, const struct run_options *options, const struct gate_rules *rules)
{
    if (!rules->named && !rules->has_any)
        return 0;

    const char *why = gate_why_run_is_short(run, options);
    uint64_t fatal = rules->has_any ? UINT64_MAX : rules->named;
    struct job job;

    job_build(&job, run);

    bool has_failed = has_fired(&job.verdict, fatal);

    VEC_EACH(profile, run->profiles)
        has_failed |= has_fired(&(*profile)->verdict, fatal);
    why = why ? why : gate_why_run_failed(run, options);
    if (why)
        complain("--fail-on cannot be checked: %s", why);

    bool is_checked = !why && can_judge(run, &job, rules);

    job_free(&job);
    return has_failed ? EXIT_GATE_FAILED : is_checked ? 0 : EXIT_BAD_INPUT;
}

void gate_parse_rules(struct gate_rules *rules, char *list)
{
    const char *names[RULE_COUNT + 2] = {"any"};

    for (size_t i = 0; i < RULE_COUNT; i++)
        names[i + 1] = rule_rows[i].name;
    for (char *c = list; (c = strchr(c, '_'));)
        *c = '-';
    if (!list[strspn(list, ", ")])
        usage_error("--fail-on needs a rule's name, or any");
    for (char *name = strtok(list, ", "); name; name = strtok(NULL, ", ")) {
        int index = command_parse_word("--fail-on", name, names);

        if (index)
            rules->named |= UINT64_C(1) << (index - 1);
        else
            rules->has_any = true;
    }
}
