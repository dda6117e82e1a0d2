#include "report/job/stages.h"

#include "report/job/remarks.h"
#include "report/job/rules/rule.h"
#include "report/rules/needs.h"

#include <stdlib.h>

static const struct job_analysis *const analyses[] = {
    &attendance_analysis, &spreads_analysis, &gpus_analysis,
    &groups_analysis,     &places_analysis,  &transfers_analysis,
    &rounds_analysis,     &awaited_analysis, &verdicts_analysis,
};

enum { JOB_ANALYSES = sizeof analyses / sizeof(struct job_analysis *) };

static job_rule *const job_rules[RULE_COUNT] = {
#define RULE(...)
#define JOB_RULE(id, ...) [id##_rule_id] = id##_rule,
#include "report/rules/rules.def"
#undef JOB_RULE
#undef RULE
};

void job_add(struct job *job, const struct rank_summary *summary)
{
    struct rank *rank = ARENA_NEW(&job->arena, struct rank);

    *rank = summary->rank;
    VEC_PUSH(&job->arena, job->processes, rank);
    job->suppressed += rank->suppressed;
    if (rank->is_active) {
        VEC_PUSH(&job->arena, job->workers, rank);
        job->unmet_needs |= rank->unmet_needs;
        job->has_gpu_times = !(job->unmet_needs & NEED_GPU);
    }
    for (size_t i = 0; i < JOB_ANALYSES; i++)
        if (analyses[i]->add)
            analyses[i]->add(job, rank, summary);
}

static void apply_rules(struct job *job)
{
    job->verdict.arena = &job->arena;
    for (size_t i = 0; i < RULE_COUNT && job->workers.count > 1; i++) {
        job->verdict.applying = &rule_rows[i];
        if (job_rules[i] && !(rule_rows[i].needs & job->unmet_needs))
            job_rules[i](&job->verdict, job);
    }
    verdict_close(&job->verdict, job->wall.most);
}

static int by_value(const void *left, const void *right)
{
    return verdict_compare((*(struct merged_finding *const *)left)->finding,
                           (*(struct merged_finding *const *)right)->finding);
}

/* One cause, one finding: what makes a rank late is that rank's own finding too. */
static bool is_explained(const struct job *job, const struct merged_finding *merged)
{
    VEC_EACH(own, job->verdict.findings)
        if (own->rank == merged->rank && merged->processes == 1 && own->line &&
            own->line == merged->finding->line && merged->finding->id == host_bound_rule_id)
            return true;
    return false;
}

/* Closing a rank's gaps gains nothing while its GPU works for another in most of them. */
static bool is_futile(const struct merged_finding *merged)
{
    return (rule_rows[merged->finding->id].needs & NEED_ALL_GPU_WORK) && merged->finding->step_ns &&
           !merged->finding->kernel && merged->rank->shares_gpu &&
           merged->rank->gpu->busy_share > 0.9;
}

static void list_findings(struct job *job)
{
    size_t kept = 0;

    VEC_EACH(merged, job->findings)
        if (!is_explained(job, *merged) && !is_futile(*merged))
            job->findings.at[kept++] = *merged;
    job->findings.count = kept;
    VEC_EACH(finding, job->verdict.findings) {
        struct merged_finding *own = ARENA_NEW(&job->arena, struct merged_finding);

        *own = (struct merged_finding){finding, finding->rank ? finding->rank : job->workers.at[0]};
        VEC_PUSH(&job->arena, job->findings, own);
    }
    if (job->findings.count)
        qsort(job->findings.at, job->findings.count, sizeof(struct merged_finding *), by_value);
}

void job_finish(struct job *job, const struct suppressions *suppressions)
{
    for (size_t i = 0; i < JOB_ANALYSES; i++)
        if (analyses[i]->finish)
            analyses[i]->finish(job);
    apply_rules(job);
    suppressions_apply(suppressions, &job->verdict);
    remarks_write(job);
    list_findings(job);
}

void job_free(struct job *job)
{
    arena_free(&job->arena);
}
