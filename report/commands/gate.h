/*
 * Whether a run holds the data that a gate needs. A gate that passes because nobody looked would be
 * worse than none. Each "why" is NULL, or a clause that says what is missing.
 */
#pragma once

#include "report/runs/run.h"

/* What --fail-on asks for. */
struct gate_rules {
    uint64_t named; /* a set of rules, each of which must be judged */
    bool has_any;   /* and all others that the run's level and hardware offer */
};

/* Adds a list of names, which it takes apart. An unknown one is a usage error. */
void gate_parse_rules(struct gate_rules *rules, char *list);

/* Says what fired, could not be judged or was left out. Returns the exit status. */
int gate_check(struct run *run, const struct run_options *options, const struct gate_rules *rules);

/* For a cut that leaves nothing of the run, or of one of its ranks. */
const char *gate_why_nothing_counts(struct run *run);

/* The same, and for whole processes that are missing. */
const char *gate_why_run_is_short(struct run *run, const struct run_options *options);

/* A run that failed has not done all of its work, so its totals say nothing of a good one's. */
const char *gate_why_run_failed(struct run *run, const struct run_options *options);

/* To compare its processes' findings with the other run's: each must have met the same rules. */
const char *gate_why_findings_are_short(struct run *run, struct run *other);

/* Whether CUPTI's records, of unified memory too, may lack some of what happened. */
bool gate_doubts_cupti(const struct profile *profile);

/* Whether graphs were launched and no GPU work has a record, as when CUPTI stays silent. */
bool gate_lacks_graph_work(const struct profile *profile);
