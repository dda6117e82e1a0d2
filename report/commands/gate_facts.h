/*
 * Whether a run holds the data that a gate needs. A gate that passes because nobody looked would be
 * worse than none. Each "why" is NULL, or a clause that says what is missing.
 */
#pragma once

#include "report/job/model.h"
#include "report/runs/run.h"

/* What a rule's silence on a run is worth. Each is the first process's reason. */
struct silence {
    const char *blind_if_named; /* it could not be judged */
    const char *blind;          /* it could not be, though it was offered */
    const char *left_out;       /* it was not offered */
};

/* What is kept of a run's processes. Give them by rank, and then the job. */
struct gate_facts {
    struct run *run;
    size_t processes, workers;
    uint64_t steps;
    bool is_simulated;
    struct silence silences[RULE_COUNT];

    /* Of any process. */
    bool is_windowed, has_late_time;
    bool lacks_graph_work; /* graphs were launched and no GPU work has a record */
    bool doubts_cupti;     /* CUPTI's records, of unified memory too, may lack some of the run */

    /* For gate_facts.c alone. */
    const char *why_kept_part, *why_failed;
    int command_status;
    const char *why_nothing_counts; /* in a rank before the latest */
    const char *why_not_in_latest;
    int32_t latest_rank;
    struct map jobs_by_id, families;
    VEC(struct attendance *) jobs;
    VEC(struct counted_trace) counted;
};

void gate_facts_add(struct gate_facts *facts, const struct profile *profile);
void gate_facts_add_job(struct gate_facts *facts, const struct job *job);

/* For a cut that leaves nothing of one of the ranks, for missing processes, or a failed run. */
const char *gate_why_unfit(struct gate_facts *facts);

/* A job's rule does not, in a run with fewer than two processes that use a GPU. */
bool gate_rule_applies(const struct gate_facts *facts, enum rule_id rule);

/* To compare its findings with the other run's: each must have met the same rules. */
const char *gate_why_findings_are_short(struct gate_facts *facts, const struct gate_facts *other);
